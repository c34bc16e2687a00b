// Locals and globals for --print.
package main

import "runtime/debug"

type order struct {
	prices map[string]int
	items  []string
}

var limit = 77

//go:noinline
func fail(first *order, doubled map[int]int, nothing *int) int {
	return *nothing + len(first.items) + len(doubled) + limit
}

func main() {
	debug.SetTraceback("crash")
	doubled := map[int]int{}
	for i := 0; i < 50000; i++ {
		doubled[i] = 2 * i
	}
	limit++
	fail(&order{map[string]int{"tea": 3}, []string{"a", "b"}}, doubled, nil)
}
