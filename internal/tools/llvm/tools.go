package llvm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A toolRun is one job on llvm-link, opt and llc.
type toolRun struct {
	*Engine
	job    *Job
	result Result
}

func (e *Engine) runTools(ctx context.Context, job *Job) (*Result, error) {
	r := &toolRun{Engine: e, job: job}
	path, err := r.merge(ctx)
	if err == nil && job.GenericPasses != "" {
		path, err = r.step(ctx, stepOptimise, "opt", ".generic.bc", []string{"-mtriple=unknown", "-passes=" + job.GenericPasses, path})
	}
	if err == nil && !job.Verified {
		path, err = r.optimise(ctx, path)
	}
	if err == nil && job.Output == PTX {
		path, err = r.step(ctx, stepEmit, "llc", ".ptx", append(r.target(), "-O"+strconv.Itoa(job.CodeGenLevel), "-asm-verbose=false", path))
	}
	if err != nil {
		return nil, err
	}
	r.result.Data, err = e.config.Runner.ReadOutput("LLVM", path, job.Output.checkWhole)
	if job.Output == Text {
		r.result.Data = withoutModuleID(r.result.Data)
	}
	return &r.result, err
}

// checkWhole looks at a file's end. LLVM's programs fail when a write does, but a wrapper may hide that.
func (o Output) checkWhole(data []byte) (err error) {
	if o == Bitcode {
		_, err = llvmir.Parse(data)
	} else if !bytes.HasSuffix(data, []byte("\n")) {
		err = errors.New("it ends inside a line")
	}
	return err
}

// WriteModules writes the job's modules to the runner's folder, and returns their paths.
func (j *Job) WriteModules(runner *tool.Runner) (paths []string, err error) {
	paths = make([]string, len(j.Modules))
	for i, module := range j.Modules {
		extension := Text
		if bytes.HasPrefix(module, []byte(llvmir.Magic)) {
			extension = Bitcode
		}
		if paths[i], err = runner.WriteFile(fmt.Sprintf("%s.%d.%s", j.Name, i, extension), module); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (r *toolRun) merge(ctx context.Context) (string, error) {
	paths, err := r.job.WriteModules(r.config.Runner)
	if err != nil {
		return "", err
	}
	if len(paths) == 1 {
		return paths[0], nil
	}
	// llvm-link takes available_externally definitions from a plain input only
	// if what it has already linked uses them.
	empty, err := r.config.Runner.WriteFile(r.job.Name+".empty.ll", nil)
	for i := range paths {
		paths[i] = "-override=" + paths[i]
	}
	if err != nil {
		return "", err
	}
	if !r.job.SharesTypes {
		paths = append(paths, "-disable-debug-info-type-map")
	}
	return r.step(ctx, stepMerge, "llvm-link", ".merged.bc", append(paths, empty))
}

func (r *toolRun) optimise(ctx context.Context, input string) (string, error) {
	args, passes := r.target(), r.job.Passes
	if !r.job.KeepAll {
		keep, err := r.config.Runner.WriteFile(r.job.Name+".keep.txt", []byte(strings.Join(r.job.Keep, "\n")+"\n"))
		if err != nil {
			return "", err
		}
		args, passes = append(args, "-internalize-public-api-file="+keep), strings.TrimSuffix("internalize,"+passes, ",")
	}
	// opt verifies its input whatever it is asked to do.
	if passes != "" {
		args = append(args, "-passes="+passes)
	}
	if r.job.Output == Text {
		return r.step(ctx, stepOptimise, "opt", ".ll", append(args, "-S", input))
	}
	return r.step(ctx, stepOptimise, "opt", ".optimised.bc", append(args, input))
}

func (r *toolRun) target() []string {
	args := append(r.config.Options(r.Version), "-mtriple="+target.Triple)
	if r.job.CPU != "" {
		args = append(args, "-mcpu="+r.job.CPU)
	}
	if r.job.Features != "" {
		args = append(args, "-mattr="+r.job.Features)
	}
	return args
}

// step runs one program, and returns the path of its output.
func (r *toolRun) step(ctx context.Context, name, program, suffix string, args []string) (string, error) {
	output, err := r.config.Runner.Path(r.job.Name + suffix)
	if err != nil {
		return "", err
	}
	if r.Version == 15 {
		args = append(args, "-opaque-pointers") // libdevice has typed ones
	}
	start := time.Now()
	printed, err := r.config.Runner.RunCommand(ctx, tool.Command{Path: r.Tool(program), Args: append(args, "-o", output), Env: quietCrashes})
	var failed *tool.Error
	if errors.As(err, &failed) && failed.Stderr != "" && !tool.IsMachineFault(err) {
		return "", parseFailure(failed.Stderr)
	} else if err == nil && bytes.Contains(append([]byte("\n"), printed.Stderr...), []byte("\nerror: ")) {
		return "", parseFailure(string(printed.Stderr)) // it has gone on without whatever it could not compile
	}
	if err == nil {
		err = r.config.Runner.CheckWritten(program, output) // the next would take an empty file for an empty module
	}
	r.result.Steps = append(r.result.Steps, Step{Name: name, Start: start, End: time.Now()})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings.Write(printed.Stderr)
	return output, err
}

// withoutModuleID drops the comment that names the file a module came from.
func withoutModuleID(ll []byte) []byte {
	if bytes.HasPrefix(ll, []byte("; ModuleID")) {
		_, ll, _ = bytes.Cut(ll, []byte("\n"))
	}
	return ll
}

const (
	stepLoad     = "load LLVM"
	stepMerge    = "merge"
	stepOptimise = "optimise"
	stepEmit     = "emit"
)
