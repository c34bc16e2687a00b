// Dies with known values in its variables.
package main

import "runtime/debug"

type item struct {
	id     int32
	name   string
	weight float64
}

type code uint16

type failure struct{ reason string }

func (f *failure) Error() string { return f.reason }

var kept *int

//go:noinline
func use(values ...interface{}) int { return len(values) }

//go:noinline
func price(id int, user string, count int, missing *int) int {
	total := id * count
	label := user + "!"
	pending := *missing + total
	later := pending + len(label)
	return later + id + count + len(user)
}

//go:noinline
func order(first item, sizes []int, ratio float64, urgent bool) int {
	grid := [3]int16{-1, 2, -3}
	names := []string{"tea", "rye"}
	var none []byte
	status := code(404)
	escaped := 77
	kept = &escaped
	var boxed interface{} = "text"
	var number interface{} = code(9)
	var problem error = &failure{"late"}
	var fine error
	stock := map[string]int{"tea": 1, "rye": 2}
	for round := 0; round < 1; round++ {
		gone := round + 5
		use(gone)
	}
	sum := price(7, "bob", 3, nil)
	return sum + use(first, sizes, ratio, urgent, grid, names, none, status, escaped, boxed,
		number, problem, fine, stock)
}

func main() {
	debug.SetTraceback("crash")
	squares := map[int]int{}
	for i := 0; i < 2000; i++ {
		squares[i] = i * i
	}
	use(order(item{12, "kettle", 1.5}, []int{10, 20, 30}, 0.25, true), squares)
}
