package main

import (
	"os"
	"strings"
	"testing"
)

func translateForTest(args []string) (out, ignored string, err error) {
	line, err := translateNVCC(args, linkFlagSet(), readArguments)
	return strings.Join(line.args, "|"), strings.Join(line.ignored, "|"), err
}

func TestNVCCArchitectures(t *testing.T) {
	const both = "--arch=sm_80|--arch=sm_90"
	for line, want := range map[string]string{
		"-arch=sm_90":     "--arch=sm_90",
		"-arch|native":    "--arch=native",
		"-arch=all-major": "",
		"--gpu-architecture|compute_80|-code=sm_80,sm_90":                                     both,
		"-gencode|arch=compute_80,code=sm_80|--generate-code=arch=compute_90,code=sm_90":      both,
		`"-gencode=arch=compute_80,code=\"sm_80,sm_90\""`:                                     both,
		`-gencode|'code=[sm_80, sm_90],arch=compute_80'`:                                      both,
		"-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=lto_90":            both,
		"-gencode arch=compute_80,code=sm_80  -gencode arch=compute_90,code=[sm_80, sm_90]":   both,
		"-gencode|arch=compute_80,code=sm_80 --generate-code arch=compute_90,code=sm_90 -m64": both,
		"--generate-code=arch=compute_90a,code=[compute_90a,sm_90a]":                          "--arch=compute_90a|--arch=sm_90a",
		"--arch|compute_61:compute_61,sm_61;compute_80:sm_80":                                 "--arch=compute_61|--arch=sm_61|--arch=sm_80",
		"-arch=80;90-real;90-virtual":                                                         both + "|--arch=compute_90",
		"--offload-arch=sm_80,sm_90|--cuda-gpu-arch=sm_90":                                    both,
	} {
		if got, _, err := translateForTest(strings.Split(line, "|")); got != want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", line, got, err, want)
		}
	}
}

func TestNVCCLines(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"objects.rsp": "\xef\xbb\xbf\"a b.o\"\r\nc\\ d.o dir\\é.o --options-file libs.rsp",
		"libs.rsp":    "-lcudadevrt -L\"/opt/my cuda\"\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const rustc = "--export-symbol|-Ik|a.o|-L|dir|--target|nvptx64-nvidia-cuda|--target-feature=+ptx78|-o|-dlink|-O3|--debug|--lto"
	for _, c := range []struct{ line, out, ignored string }{
		{rustc, strings.Replace(rustc, "-O3", "--optimize=3", 1), ""},
		{"-Xptxas|-maxrregcount=8|--|-Dfile", "--Xptxas|-maxrregcount=8|--|-Dfile", ""},
		{"-forward-unknown-to-host-compiler|-O3|-DNDEBUG|-Xcompiler=-fPIC|-Wno-deprecated-gpu-targets|-shared|-dlink|--options-file|objects.rsp",
			`--emit=object|--optimize=3|a b.o|c d.o|dir\é.o|-l|cudadevrt|-L|/opt/my cuda`,
			"-forward-unknown-to-host-compiler|-DNDEBUG|-Xcompiler=-fPIC|-Wno-deprecated-gpu-targets|-shared"},
		{"-lib|-dlink|-m|64|-ccbin|g++|-I|inc|-std=c++17|--expt-relaxed-constexpr|--use_fast_math|--ftz|true|-lineinfo|a.o", "--emit=staticlib|--use_fast_math=true|--ftz=true|a.o",
			"-ccbin g++|-I inc|-std=c++17|--expt-relaxed-constexpr|-lineinfo"},
		{"-fmad=false|-prec-div|false|--prec-sqrt=true|-use_fast_math", "--fmad=false|--prec-div=false|--prec-sqrt=true|--use_fast_math=true", ""},
		{"-Werror|all-warnings|-Werror|a.o|-Xcompiler|-o", "a.o", "-Werror all-warnings|-Werror|-Xcompiler -o"},
		{"-O7|-dlink|-forward-unknown-opts|-openmp|-o|x.o|-lto|-link-me", "--emit=object|--optimize=3|-o|x.o|-l|ink-me", "-forward-unknown-opts|-lto|-openmp"},
		{"--output-file=x.o|--library|a,b|-cudart|shared|-dryrun", "-o|x.o|-l|a|-l|b|--cudart=shared|--dry-run", ""},
	} {
		if out, ignored, err := translateForTest(strings.Split(c.line, "|")); out != c.out || ignored != c.ignored || err != nil {
			t.Errorf("%s\n got %s\nwant %s\nignored %s\n   want %s\n%v", c.line, out, c.out, ignored, c.ignored, err)
		}
	}
}

func TestNVCCMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"loop": "-optf loop", "quote": `"a.o`} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for arg, want := range map[string]string{
		"-m32":                     "only 64-bit",
		"-gencode":                 "needs a value",
		"-gencode=arch=compute_90": "names no architecture",
		"--arch=":                  "names no architecture",
		"-optf=loop":               "does one name itself",
		"-optf=quote":              "not closed",
		"-optf=gone":               "--options-file gone: ",
	} {
		if _, _, err := translateForTest([]string{arg}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}
