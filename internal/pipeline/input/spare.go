package input

import (
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/spare"
)

// addSpare gives a source the PTX that was kept for --whole-program when one of its containers was compiled.
func (o *opener) addSpare(source *Source, container fatbin.Fatbin) error {
	if source.Host == nil {
		return nil
	}
	o.keepSpare(source, source.Host.spare.For(container))
	for _, e := range container.Entries {
		if container.Section == fatbin.OffloadSection && e.Kind == fatbin.Cubin {
			if err := o.addSpareAfter(source, e.Stored); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *opener) addSpareAfter(source *Source, cubin []byte) error {
	ptx, err := spare.After(cubin)
	if err != nil {
		return diag.Damaged(source.Origin, err)
	}
	o.keepSpare(source, ptx)
	return nil
}

func (o *opener) keepSpare(source *Source, ptx fatbin.Fatbin) {
	source.spare = append(source.spare, o.NewSource(source.Origin, source.Host, ptx).Images...)
}
