//go:build simulation

package simulation

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	histories = flag.Uint64("histories", 2000, "how many histories to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first; each has the next")
)

type move struct{ kind, n int }

func movesOf(seed uint64) []move {
	var lots []int
	random := rand.New(rand.NewPCG(seed, 1))
	for i, kind := range kinds {
		// Leaving kinds out lets the rest go deeper.
		if i == 0 || random.IntN(4) > 0 {
			lots = append(lots, slices.Repeat([]int{i}, kind.weight)...)
		}
	}
	moves := make([]move, 10+random.IntN(90))
	for i := range moves {
		moves[i] = move{lots[random.IntN(len(lots))], random.IntN(1 << 20)}
	}
	return moves
}

// play returns the first guarantee that is broken, or nothing.
func play(seed uint64, moves []move, say func(string)) (violation string) {
	w := newWorld(rand.New(rand.NewPCG(seed, 0)), say)
	for _, m := range moves {
		if say(kinds[m.kind].make(w, m.n)); w.violation != "" {
			return w.violation
		}
	}
	say("the faults stop")
	w.settle()
	return w.violation
}

func silently(string) {}

// shrink drops moves for as long as the same guarantee is broken.
func shrink(seed uint64, moves []move, violation string) []move {
	guarantee, _, _ := strings.Cut(violation, ":")
	for _, size := range []int{16, 8, 4, 2, 1, 1} {
		for i := len(moves) - size; i >= 0; i = min(i-1, len(moves)-size) {
			if fewer := slices.Delete(slices.Clone(moves), i, i+size); strings.HasPrefix(play(seed, fewer, silently), guarantee+":") {
				moves = fewer
			}
		}
	}
	return moves
}

func TestGuaranteesHoldInEveryHistory(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1600))
	var next atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < *histories && !t.Failed(); i = next.Add(1) - 1 {
				seed := *firstSeed + i
				if violation := play(seed, movesOf(seed), silently); violation != "" {
					var trace []string
					violation = play(seed, shrink(seed, movesOf(seed), violation), func(line string) { trace = append(trace, line) })
					t.Errorf("with -seed %d -histories 1: %s\n%s", seed, violation, strings.Join(trace[:min(len(trace), 200)], "\n"))
				}
			}
		})
	}
	workers.Wait()
}
