package input

import (
	"context"
	"errors"
	"fmt"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/container"
)

func (o *opener) archive(ctx context.Context, where Origin, data []byte, place container.Place) error {
	if o.deferBuiltins(where, data) {
		return nil
	}
	first := len(o.Modules)
	for member, err := range container.Members(data, place) {
		if e, ok := errors.AsType[*diag.Error](err); ok {
			return &diag.Error{Message: where.File + ": " + e.Message, Help: e.Help}
		} else if err != nil {
			return diag.Damaged(where, err)
		}
		inner := where
		inner.Lazy, inner.Member = true, member.Name
		if where.Member != "" {
			inner.Member = where.Member + "(" + member.Name + ")"
		}
		if member.Path != "" {
			err = o.thinMember(ctx, inner, member)
		} else {
			err = o.contents(ctx, inner, member.Data, member.Place)
		}
		if err != nil {
			return err
		}
	}
	o.Modules = append(o.Modules[:first], withoutTwins(o.Modules[first:])...)
	return nil
}

func (o *opener) thinMember(ctx context.Context, where Origin, member container.Member) error {
	if member.Err != nil {
		return &diag.Error{Message: fmt.Sprintf("%s: %s", where, member.Err.Message), Help: member.Err.Help}
	}
	f := o.files.Open(ctx, member.Path)
	switch {
	case f.Err != nil:
		return f.Err
	case f.entered:
		return &diag.Error{Message: fmt.Sprintf("%s: archives are nested without end, since this one lists itself", where), Help: "make the archive again without that member"}
	case f.opened || f.named:
		o.found++ // the archive is not without code, though that is opened elsewhere
		return nil
	}
	where.Whole, where.Searched = where.Whole || f.whole, where.Searched && !f.explicit
	return o.enter(ctx, where, f, member.Place)
}
