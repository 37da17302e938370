// These tests link the programs of internal/testenv/seeded, have ptxas assemble them
// and compare their results with the CPU's: on the simulator and, if there is one, on the GPU.
//
//	go test ./test/generated -v -timeout 0 -seeds 100-350
package generated_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/seeded"
)

// quickRange starts with seeds that are linked in every way, and leaves out those that take ptxas several
// seconds for each link. The rest are for the simulator.
const quickRange = "1-3,6-7,12-14,10000,10005-10007,10001-10003:cubin,21028:cubin,21131:cubin," +
	"4-5:quick,8:quick,15-16:quick,10008-10011:quick,100000-100004:quick,100010-100017:quick,100024-100033:quick"

// shortRange takes its place under -short.
const shortRange = "10002:cubin,4-5:quick,8:quick,100000-100003:quick"

var (
	seeds    = flag.String("seeds", cmp.Or(os.Getenv("PTXLINK_TEST_SEEDS"), quickRange), "the seeds: a `LIST` such as 7,100-350,400-900:once, where :once links each in one way of its four, :cubin does so to a cubin, and :quick is :once to PTX with no second link, and no ptxas unless a GPU needs it")
	keep     = flag.String("keep", "", "write each seed's sources, link commands and PTX under `DIR`")
	other    = flag.String("other", "", "repeat each link with the ptxlink at `PATH`, which must write the same bytes")
	twins    = flag.Int("twins", 1, "also compare the first `N` seeds' optimised and unoptimised builds for the CPU")
	simulate = flag.Bool("simulate", os.Getenv("PTXLINK_TEST_SIMULATE") != "false", "run each link to PTX on the simulator")
	linkOnly = flag.Bool("link-only", false, "stop before ptxas")
)

func TestMain(m *testing.M) { kernels.Main(m) }

// A seed is one program to try.
type seed struct {
	number  uint64
	oneLink bool // in place of all four
	cubin   bool
	quick   bool // only what the simulator needs
}

func chosenSeeds(t *testing.T) []seed {
	t.Helper()
	list := *seeds
	if testing.Short() && list == quickRange {
		list = shortRange
	}
	var all []seed
	for span := range strings.SplitSeq(list, ",") {
		span, oneLink := strings.CutSuffix(span, ":once")
		span, cubin := strings.CutSuffix(span, ":cubin")
		span, quick := strings.CutSuffix(span, ":quick")
		from, to, _ := strings.Cut(span, "-")
		first, firstErr := strconv.ParseUint(from, 10, 32)
		last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 32)
		if firstErr != nil || lastErr != nil || last < first {
			t.Fatalf("-seeds: %q is neither a number nor FIRST-LAST", span)
		}
		for number := first; number <= last; number++ {
			all = append(all, seed{number, oneLink || cubin || quick, cubin, quick})
		}
	}
	return all
}

func eachSeed(t *testing.T, all []seed, test func(*testing.T, seed, *seeded.Program)) {
	for _, seed := range all {
		t.Run(fmt.Sprint(seed.number), func(t *testing.T) {
			t.Parallel()
			p := seeded.Generate(seed.number)
			if seed.oneLink {
				p.Links = []seeded.Link{p.OneLink()}
			}
			if seed.quick {
				p.Links[0].Cubin = false // which the simulator cannot run
			}
			if seed.cubin {
				p.Links[0] = p.Links[0].ToCubin()
			}
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("%s\nfor its sources and link commands: go test ./test/generated -seeds %d -keep DIR", p, p.Seed)
				}
			})
			test(t, seed, p)
		})
	}
}

// A program whose results change with optimisation is the generator's fault, and
// no test of the linker.
func TestProgramsHaveOneResult(t *testing.T) {
	testenv.Slow(t)
	all := chosenSeeds(t)
	eachSeed(t, all[:min(*twins, len(all))], func(t *testing.T, _ seed, p *seeded.Program) {
		run := func(opt string) *kernels.Results {
			b, err := p.BuildForCPU(opt)
			testenv.Check(t, err)
			results, err := kernels.RunOnCPU(t.Context(), b.Path)
			testenv.Check(t, err)
			return results
		}
		testenv.Check(t, run("0").Check(run("2")))
	})
}
