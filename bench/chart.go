//go:build linux

package main

import (
	"fmt"
	"html"
	"math"
	"strings"
	"time"
)

// The chart's layout, in pixels. Its axis runs from 10 ms to 100 s.
const (
	chartLeft   = 130
	chartTop    = 66
	chartDecade = 150
	chartRow    = 24
)

var chartTicks = []string{"10 ms", "100 ms", "1 s", "10 s", "100 s"}

// The colours stay apart for colour-blind readers. ptxlink on another LLVM is not drawn.
var chartColours = map[string]string{ownName: "#0072b2", incumbentName: "#d55e00", scriptName: "#009e73", wrapperName: "#999999"}

func chartX(d time.Duration) float64 {
	decades := math.Log10(d.Seconds() / 0.01)
	return chartLeft + chartDecade*min(max(decades, 0), float64(len(chartTicks)-1))
}

// chart draws a table's times as dots on a logarithmic axis.
func chart(linkers []linker, t table) string {
	var w strings.Builder
	right, bottom := chartLeft+chartDecade*(len(chartTicks)-1), chartTop+chartRow*len(t.rows)
	text := func(x, y int, anchor, s string) {
		fmt.Fprintf(&w, "<text x='%d' y='%d' text-anchor='%s'>%s</text>\n", x, y, anchor, html.EscapeString(s))
	}
	line := func(x1, y1, x2, y2 int, colour string) {
		fmt.Fprintf(&w, "<path d='M%d %dL%d %d' stroke='%s'/>\n", x1, y1, x2, y2, colour)
	}
	dot := func(x float64, y int, name string, hollow bool) {
		fill := chartColours[name]
		if hollow {
			fill = "none"
		}
		fmt.Fprintf(&w, "<circle cx='%.1f' cy='%d' r='5' fill='%s' stroke='%s' stroke-width='1.5'/>\n", x, y, fill, chartColours[name])
	}

	fmt.Fprintf(&w, "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>\n", right+30, bottom+30)
	w.WriteString("<rect width='100%' height='100%' fill='white'/>\n")
	text(chartLeft, 20, "start", "Time to link a "+t.profile+" build. A hollow dot is a link that was stopped.")
	x := chartLeft + 5
	for _, l := range linkers {
		if chartColours[l.name] == "" {
			continue
		}
		dot(float64(x), 42, l.name, false)
		text(x+10, 46, "start", l.name)
		x += 40 + 7*len(l.name)
	}
	for i, tick := range chartTicks {
		x := chartLeft + i*chartDecade
		line(x, chartTop, x, bottom, "#cccccc")
		text(x, bottom+18, "middle", tick)
	}
	for i, r := range t.rows {
		y := chartTop + i*chartRow + chartRow/2
		line(chartLeft, y, right, y, "#eeeeee")
		text(chartLeft-12, y+4, "end", r.name)
		for j, res := range r.results {
			if res.failure == "" && chartColours[linkers[j].name] != "" {
				dot(chartX(res.time), y, linkers[j].name, res.timedOut)
			}
		}
	}
	return w.String() + "</svg>\n"
}
