package marker

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

const attached = ".options"

// Options are what an .options marker says of a kernel or a constant. A section's name can
// hold only literals, so the numbers that the compiler works out are the marked static's value.
type Options struct {
	// Item is the symbol of the kernel or the constant.
	Item string
	// Kernel is the options of .kernel among them, with commas between.
	Kernel string
	// Layout is a number for each parameter, or one for a constant. It means nothing to the linker.
	Layout []uint64
}

// Equal reports whether two markers say the same.
func (o *Options) Equal(other *Options) bool {
	return o.Item == other.Item && o.Kernel == other.Kernel && slices.Equal(o.Layout, other.Layout)
}

// IsOptions reports whether a section is an .options marker, right or wrong.
func IsOptions(section string) bool {
	name, _, _ := strings.Cut(section, ",")
	return name == attached
}

// OptionsOf reads the .options marker of a definition.
func OptionsOf(code *llvmir.Module, global int) (*Options, *diag.Error) {
	const most = 1 << 15 // a kernel has no more parameters, since each takes a byte
	notNumbers := &diag.Error{Message: "it is marked .options, but is not an array of u64", Help: "make it a static of [u64; N], with a number for each # in the section"}
	if code.Globals[global].Kind != llvmir.Variable {
		return nil, notNumbers
	}
	layout := code.Layout()
	if size := layout.Size(code.TypeOf(global)); size%8 != 0 || size > 8*most {
		return nil, notNumbers
	}
	image, err := code.Image(global, layout)
	if err != nil {
		return nil, notNumbers
	}
	data := make([]byte, image.Size)
	for _, piece := range image.Pieces {
		if piece.Bytes == nil || piece.At > image.Size {
			return nil, notNumbers
		}
		copy(data[piece.At:], piece.Bytes)
	}
	numbers := make([]uint64, len(data)/8)
	for i := range numbers {
		numbers[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return ParseOptions(code.Section(global), numbers)
}

// ParseOptions reads an .options marker, in which each # stands for the next of the numbers.
func ParseOptions(section string, numbers []uint64) (*Options, *diag.Error) {
	_, rest, _ := strings.Cut(section, ",")
	item, list, hasList := strings.Cut(rest, ",")
	o := &Options{Item: strings.TrimSpace(item)}
	if o.Item == "" || strings.ContainsAny(item, "=#") {
		return nil, &diag.Error{Message: "its .options marker names no kernel or constant", Help: `write the section as ".options,NAME,OPTION=VALUE"`}
	}
	between := strings.Split(list, "#")
	if len(between)-1 != len(numbers) {
		return nil, &diag.Error{
			Message: fmt.Sprintf("its .options marker has %d #, but it is an array of %d", len(between)-1, len(numbers)),
			Help:    "give it one u64 for each #",
		}
	} else if !hasList {
		return o, nil
	}
	filled := []byte(between[0])
	for i, n := range numbers {
		filled = append(strconv.AppendUint(filled, n, 10), between[i+1]...)
	}
	var own []string
	for option := range strings.SplitSeq(string(filled), ",") {
		switch name, value, _ := strings.Cut(option, "="); strings.TrimSpace(name) {
		case "":
			return nil, &diag.Error{Message: "its .options marker has an option with no name", Help: "write each as OPTION=VALUE, with one comma between"}
		case "layout":
			if err := o.readLayout(value); err != nil {
				return nil, err
			}
		default:
			own = append(own, option)
		}
	}
	o.Kernel = strings.Join(own, ",")
	return o, nil
}

func (o *Options) readLayout(value string) *diag.Error {
	if o.Layout != nil {
		return givenTwice("layout")
	}
	for text := range strings.SplitSeq(value, ":") {
		n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return &diag.Error{Message: fmt.Sprintf("its marker has %q", "layout="+value), Help: "give layout= numbers with colons between, such as #:#"}
		}
		o.Layout = append(o.Layout, n)
	}
	return nil
}

// With returns a kernel's marker with more options, as if its section had them too. m may be nil.
func (m *Marker) With(options string) (*Marker, *diag.Error) {
	if m != nil && m.options != "" {
		options = m.options + "," + options
	}
	return parseOptions(options)
}
