package link

import (
	"cmp"
	"context"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/explain"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
)

// write writes the output, last, so that it is new only if all went well.
func (s *session) write(ctx context.Context, programs []pack.Program, header, data []byte) error {
	// libdevice and the device runtime have been read since the first check.
	if err := cmp.Or(s.files.Check(), s.checkOutputs()); err != nil || s.DryRun {
		return err
	}
	if s.Map != "" {
		if err := s.writeFile(ctx, s.Map, explain.Map(programs)); err != nil {
			return err
		}
	}
	if s.Manifest != "" {
		manifest, err := explain.Manifest(programs)
		if err != nil {
			return err
		} else if err := s.writeFile(ctx, s.Manifest, manifest); err != nil {
			return err
		}
	}
	if s.Header != "" {
		if err := s.writeFile(ctx, s.Header, header); err != nil {
			return err
		}
	}
	if s.DependencyFile != "" {
		if err := s.writeFile(ctx, s.DependencyFile, s.dependencies()); err != nil {
			return err
		}
	}
	if s.Output == "" {
		return nil
	}
	return s.writeFile(ctx, s.Output, data)
}

func (s *session) reportTimes(ctx context.Context) error {
	if s.Verbose {
		s.log.Print(s.log.Summary()...)
	}
	if s.TimeTrace == "" {
		return nil
	}
	data, err := s.log.ChromeFormat()
	if err != nil {
		return err
	}
	return s.writeFile(ctx, s.TimeTrace, data)
}

func (s *session) writeFile(ctx context.Context, path string, data []byte) error {
	if err := outfile.Write(ctx, path, data); err != nil {
		return diag.Unwritable(path, err)
	}
	return nil
}

// dependencies returns a rule in the dialect that both make and ninja read.
func (s *session) dependencies() []byte {
	escape := strings.NewReplacer(" ", `\ `, "\t", "\\\t", "#", `\#`, "$", "$$", ":", `\:`, "\n", "?").Replace
	rule, empty := escape(s.Output)+":", ""
	for _, f := range s.files.List() {
		if f.Memory != nil {
			continue
		}
		rule += " \\\n  " + escape(f.Path)
		empty += "\n" + escape(f.Path) + ":\n" // so that a file which has gone stops no build
	}
	return []byte(rule + "\n" + empty)
}
