package inspect

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// WriteJSON writes the files as one JSON document.
func WriteJSON(w io.Writer, files []*Item) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Files []*Item `json:"files"`
	}{files})
}

// The columns of the table.
const (
	colName = iota
	colKind
	colStored
	colUnpacked
	colTarget
	colProducer
	numColumns
)

// maxPadding keeps one very long name from widening every row.
const maxPadding = 100

type row struct {
	cells  [numColumns]string
	item   *Item
	indent string
}

// WriteTable writes a row for each item, with its kernels and symbols under it.
func WriteTable(w io.Writer, files []*Item, style text.Style) error {
	rows := []row{{cells: [...]string{"NAME", "KIND", "STORED", "UNPACKED", "TARGET", "PRODUCER"}}}
	for _, file := range files {
		rows = appendRows(rows, file, "")
	}
	var widths [numColumns]int
	for _, r := range rows {
		for i, cell := range r.cells {
			if width := text.Width(cell); width <= maxPadding {
				widths[i] = max(widths[i], width)
			}
		}
	}
	out := bufio.NewWriter(w)
	for _, r := range rows {
		fmt.Fprintln(out, r.format(widths, style))
		if r.item != nil {
			writeDetails(out, r.item, r.indent+"  ", style)
		}
	}
	return out.Flush()
}

func appendRows(rows []row, it *Item, indent string) []row {
	r := row{item: it, indent: indent}
	r.cells = [...]string{indent + it.Name, kindCell(it), sizeCell(it.Size), "", targetCell(it), it.Producer}
	if it.Compression != "" && it.Error == "" {
		r.cells[colUnpacked] = sizeCell(it.UnpackedSize)
	}
	for i, cell := range r.cells {
		r.cells[i] = text.Printable(cell)
	}
	rows = append(rows, r)
	for _, member := range it.Members {
		rows = appendRows(rows, member, indent+"  ")
	}
	return rows
}

func (r row) format(widths [numColumns]int, style text.Style) string {
	var line strings.Builder
	for i, cell := range r.cells {
		padding := strings.Repeat(" ", max(widths[i]-text.Width(cell), 0))
		switch {
		case r.item == nil:
			cell = style.Bold(cell)
		case i == colKind:
			cell = style.Accent(cell)
		}
		if i == colStored || i == colUnpacked {
			line.WriteString(padding + cell + "  ")
		} else {
			line.WriteString(cell + padding + "  ")
		}
	}
	return strings.TrimRight(line.String(), " ")
}

func kindCell(it *Item) string {
	cell := string(it.Kind)
	if it.PTXVersion != "" {
		cell += " " + it.PTXVersion
	}
	if it.Relocatable {
		cell += ", relocatable"
	}
	if it.Debug {
		cell += ", debug"
	}
	if it.Compression != "" {
		cell += ", " + it.Compression
	}
	return cell
}

// targetCell leaves a container's architectures to its members' rows.
func targetCell(it *Item) string {
	if len(it.Members) > 0 {
		return it.Target
	}
	return strings.TrimSpace(it.Target + " " + strings.Join(it.Archs, ","))
}

func sizeCell(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	size, units := float64(n)/1000, "kMGTPE"
	for size >= 999.95 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}

func writeDetails(out *bufio.Writer, it *Item, indent string, style text.Style) {
	if it.Error != "" {
		fmt.Fprintf(out, "%s%s\n", indent, style.Bad("unreadable"))
	}
	for _, k := range it.Kernels {
		signature := k.Name + "(" + strings.Join(k.Params, ", ") + ")"
		if k.Demangled != k.Name {
			signature += "  = " + k.Demangled
		}
		fmt.Fprintf(out, "%s%s %s\n", indent, style.Good("kernel"), text.Printable(signature))
	}
	for _, defined := range [...]bool{true, false} {
		state := "defined  "
		if !defined {
			state = style.Bad("undefined")
		}
		for _, s := range it.Symbols {
			if s.Defined == defined {
				fmt.Fprintf(out, "%s%s  %-6s  %-8s  %s\n", indent, state, s.Linkage, s.Kind, text.Printable(s.Demangled))
			}
		}
	}
}
