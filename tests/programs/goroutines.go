// Goroutines whose stacks grow and move, which change threads, panic, and are walked by the collector.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func mix(x uint32) uint32 {
	return x*1000003 + 7
}

//go:noinline
func descend(depth int) uint32 {
	if depth == 0 {
		runtime.Gosched()
		runtime.GC()
		return 1
	}
	return mix(descend(depth - 1))
}

//go:noinline
func fail() {
	panic("on purpose")
}

//go:noinline
func survive() {
	defer func() { fmt.Println(recover()) }()
	fail()
}

//go:noinline
func work(result *uint32, group *sync.WaitGroup) {
	*result = descend(500)
	group.Done()
}

func main() {
	var results [8]uint32
	var group sync.WaitGroup

	for i := range results {
		group.Add(1)
		go work(&results[i], &group)
	}
	group.Wait()
	survive()
	fmt.Println(results)
}
