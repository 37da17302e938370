package text

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func toUTF16(s string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestDecode(t *testing.T) {
	const plain = "// größe 😀\r\n.version 7.8\x00"
	for saved, want := range map[string]string{
		"":               "",
		plain:            plain,
		"\ufeff" + plain: plain,
		toUTF16("\ufeff"+plain, binary.LittleEndian): plain,
		toUTF16("\ufeff"+plain, binary.BigEndian):    plain,
		"\xe9t\xe9":      "\xe9t\xe9",
		"\ufeff// \xe9":  "// \xe9",
		"\xff\xfea\x00b": "a\ufffd",
	} {
		if got := string(Decode([]byte(saved))); got != want {
			t.Errorf("Decode(%q) = %q, want %q", saved, got, want)
		}
	}
}

func TestIsUnmarkedUTF16(t *testing.T) {
	for data, want := range map[string]bool{
		toUTF16("// 😀", binary.LittleEndian):     true,
		toUTF16("\n.version", binary.BigEndian):  true,
		toUTF16("\ufeff//", binary.LittleEndian): false,
		"a\x00\x00\x00":                          false,
		".version":                               false,
		"":                                       false,
	} {
		if got := IsUnmarkedUTF16([]byte(data)); got != want {
			t.Errorf("IsUnmarkedUTF16(%q) = %v", data, got)
		}
	}
}

func TestUnixLines(t *testing.T) {
	const clean = "a\n\nb\n"
	for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
		for _, mark := range []string{"", "\x00\x00", "\x1a"} {
			saved := strings.ReplaceAll(clean, "\n", end) + mark
			if got := string(UnixLines([]byte(saved))); got != clean {
				t.Errorf("UnixLines(%q) = %q", saved, got)
			}
		}
	}
}

func TestCleanTextIsNotCopied(t *testing.T) {
	data := []byte(".version 7.8\n")
	if got := UnixLines(Decode(data)); &got[0] != &data[0] {
		t.Error("clean text was copied")
	}
}

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"plain name.o": "plain name.o",
		"größe":        "größe",
		"a\x1b[2J\n":   `a\x1b[2J\x0a`,
		"\xff":         `\xff`,
		"a\u202eb":     `a\u{202e}b`,
		"\u009b":       `\u{9b}`,
	} {
		if got := Printable(in); got != want {
			t.Errorf("Printable(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestDemangle(t *testing.T) {
	for in, want := range map[string]string{
		"saxpy":                     "saxpy",
		"__nv_static_5__a_cu__Z1fi": "f(int)",
		"_Zebra":                    "_Zebra",
		"_Z6mysqrtd":                "mysqrt(double)",
		"_ZN33_$LT$$RF$T$u20$as$u20$a$$Show$GT$4show17h0123456789abcdefE": "<&T as a::Show>::show",
		"_ZN7physics4step17h0123456789abcdefE":                            "physics::step",
		"_RNvCs1234_7physics4step":                                        "physics::step",
		"_RNvCs1234_7physics4step.llvm.1234":                              "physics::step",
		"_ZN4a_$__$_b1f17h0123456789abcdefE":                              "a::b::f",
		"_ZN1a1f17h0123456789abcdefE.llvm.1234":                           "a::f",
	} {
		if got := Demangle(in); got != want {
			t.Errorf("Demangle(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestDemangleBoundsExponentialNames(t *testing.T) {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	name := "_Z1f1AIiiE"
	for _, d := range digits {
		name += "S_IS" + string(d) + "_S" + string(d) + "_E"
	}
	if got := Demangle(name); len(got) > 1<<maxDemangledLog {
		t.Errorf("got %d bytes", len(got))
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "\xff\xfea\x00", "_Z6mysqrtd", "_RNvCs1234_7physics4step"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		got := UnixLines(Decode(data))
		if !bytes.Equal(before, data) {
			t.Error("the input changed")
		}
		if bytes.Contains(got, []byte("\r")) {
			t.Errorf("%q reads as %q", data, got)
		}
		shown := Printable(Demangle(string(data)))
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) {
			t.Errorf("%q shows as %q", data, shown)
		}
	})
}

func TestNamerNumbersOnlyWhatIsTaken(t *testing.T) {
	names := NewNamer("$", 0)
	names.Keep("a$2")
	var got []string
	for _, name := range []string{"a", "b", "a", "a", "a$1"} {
		got = append(got, names.Claim(name))
	}
	if want := "a b a$1 a$3 a$1$1"; strings.Join(got, " ") != want || !names.Has("a$3") || names.Has("a$4") {
		t.Errorf("got %q, want %s", got, want)
	}
}
