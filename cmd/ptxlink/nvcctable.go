package main

import (
	"strings"
	"sync"
)

type nvccFlagRole int

const (
	notNVCC nvccFlagRole = iota
	nvccOwn              // ptxlink has it too, with the same meaning
	nvccIgnored
	nvccOtherPhase // it asks nvcc for something other than a device link
	nvccForwarding
	nvccRenamed
	nvccGencode
	nvccArch
	nvccCode
	nvccArchList
	nvccOptionsFile
	nvccObject
	nvccLibrary
	nvccImage
	nvccMachine
	nvccOutputDirectory
)

// nvccFlags holds every flag in the --help of nvcc 12.4 to 13.5, and some that it leaves out or that are
// clang's. A flag's spellings are joined by commas, and end with = if it has a value.
var nvccFlags = map[nvccFlagRole]string{
	nvccOwn:             "o= debug,g verbose,v help,h save-temps threads= Xptxas= Xnvlink= Xfatbin=",
	nvccGencode:         "generate-code,gencode=",
	nvccArch:            "gpu-architecture,arch=",
	nvccCode:            "gpu-code,code=",
	nvccArchList:        "offload-arch,cuda-gpu-arch=",
	nvccOptionsFile:     "options-file,optf=",
	nvccObject:          "device-link,dlink",
	nvccLibrary:         "lib",
	nvccImage:           "cubin fatbin ptx",
	nvccMachine:         "machine,m= m64 m32",
	nvccOutputDirectory: "output-directory,odir=",
	nvccForwarding:      "forward-unknown-to-host-compiler forward-unknown-to-host-linker forward-unknown-opts",
	nvccRenamed: `output-file= library,l= library-path,L= optimize,O= t= ptxas-options,Xcuda-ptxas= nvlink-options= Xcuda-fatbinary=
		maxrregcount= cudart= fmad= ftz= prec-div= prec-sqrt= use_fast_math,use-fast-math device-debug,G dryrun resource-usage,res-usage
		compress-mode= no-compress relocatable-link,r verbose2,v2`,
	nvccOtherPhase: `cuda optix-ir ltoir preprocess,E generate-dependencies,M generate-nonsystem-dependencies,MM compile,c device-c,dc
		device-w,dw link run clean-targets,clean no-device-link,nodlink list-gpu-code,code-ls list-gpu-arch,arch-ls version,V fdevice-syntax-only
		tilebc tilecubin tilefatbin enable-tile tile-only tile-preview= safety-compatibility,safety-compat`,
	// These are for compiling, or for the host's compiler and linker, none of which we run. Objects from -dlto need no flag here.
	nvccIgnored: `generate-dependencies-with-compile,MD generate-nonsystem-dependencies-with-compile,MMD dependency-output,MF=
		generate-dependency-targets,MP dependency-target-name,MT= input-drive-prefix,idp= dependency-drive-prefix,ddp= drive-prefix,dp=
		pre-include,include= define-macro,D= undefine-macro,U= include-path,I= system-include,isystem= x= std=
		compiler-bindir,ccbin= allow-unsupported-compiler archiver-binary,arbin= cudadevrt= libdevice-directory,ldir=
		target-directory,target-dir= use-local-env force-cl-env-setup qpp-config= dont-use-profile,noprof
		objdir-as-tempdir,objtemp keep keep-dir= time= run-args= jobserver split-compile= split-compile-extended=
		compiler-options,Xcompiler= linker-options,Xlinker= archive-options,Xarchive= Xcudafe= Xcicc=
		shared host-linker-script,hls= augment-host-linker-script,aug-hls host-relocatable-link
		profile,pg generate-line-info,lineinfo optimization-info,opt-info= dopt= Ofast-compile,Ofc= dlink-time-opt,dlto lto gen-opt-lto
		ftemplate-backtrace-limit= ftemplate-depth= fdevice-time-trace= frandom-seed= sanitize= fdevice-sanitize=
		no-exceptions,noeh no-host-device-initializer-list,nohdinitlist no-host-device-move-forward,nohdmoveforward no-align-double
		expt-relaxed-constexpr extended-lambda expt-extended-lambda static-global-template-stub= device-entity-has-hidden-visibility=
		relocatable-device-code,rdc= relocatable-ptx,reloc-ptx entries,e= extra-device-vectorization default-stream= restrict
		keep-device-functions source-in-ptx,src-in-ptx extensible-whole-program,ewp compile-as-tools-patch,astoolspatch
		jump-table-density,jtd= device-stack-protector= skip-ptx-semantics-check
		disable-warnings,w Werror= Wreorder Wdefault-stream-launch Wmissing-launch-bounds Wext-lambda-captures-this
		Wno-deprecated-declarations Wno-deprecated-gpu-targets display-error-number,err-no no-display-error-number,no-err-no
		diag-error= diag-suppress= diag-warn= brief-diagnostics,brief-diag= fmax-errors= Wconversion utf-8 stdlib=
		simt-only tileiras-options,Xtileiras= apply-controls= prune nvprune-options,Xnvprune= concat fdevice-time-trace-granularity=

		iquote= idirafter= imacros= isysroot= sysroot= param= z= Xassembler= Xpreprocessor= Xclang= mllvm=
		pthread pipe pedantic pedantic-errors ansi undef rdynamic pie no-pie coverage nostdlib no-canonical-prefixes
		offload-new-driver no-offload-new-driver offload-link cuda-include-ptx no-cuda-include-ptx no-cuda-version-check`,
}

// hostPrefixes start the flags of gcc and clang that need no --forward-unknown-to-host-compiler.
var hostPrefixes = [...]string{"-I", "-isystem", "-D", "-U", "-W", "--W", "-f", "-m", "-g", "-O", "-stdlib", "-static", "-expt-", "--expt-", "--forward-unknown-"}

type nvccFlag struct {
	role       nvccFlagRole
	name       string // its first spelling
	wantsValue bool
}

var nvccSpellings = sync.OnceValue(func() map[string]nvccFlag {
	spellings := make(map[string]nvccFlag, 300)
	for role, flags := range nvccFlags {
		for flag := range strings.FieldsSeq(flags) {
			names, wantsValue := strings.CutSuffix(flag, "=")
			first, _, _ := strings.Cut(names, ",")
			for name := range strings.SplitSeq(names, ",") {
				spellings[name] = nvccFlag{role, first, wantsValue}
			}
		}
	}
	return spellings
})

// lookUpNVCC takes any spelling with one dash or two.
func lookUpNVCC(flag string) nvccFlag {
	switch {
	case flag == "--arch":
		return nvccFlag{nvccArchList, "offload-arch", true}
	case flag == "--lto" || !strings.HasPrefix(flag, "-"): // rustc's
		return nvccFlag{}
	}
	return nvccSpellings()[strings.TrimLeft(flag, "-")]
}
