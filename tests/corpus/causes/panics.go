// usage: panics CRASH. Every crash follows a panic that was recovered.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"sync"
)

var nothing *int
var zero int

//go:noinline
func store() { *nothing = 1 }

//go:noinline
func recurse(depth int) int { return recurse(depth+1) + 1 }

//go:noinline
func survive() {
	defer func() { recover() }()
	panic("recovered earlier")
}

func main() {
	survive()
	switch os.Args[1] {
	case "text":
		panic("ledger " + strconv.Itoa(40+len(os.Args)) + " is closed")
	case "error":
		panic(fmt.Errorf("open ledger: %w", os.ErrNotExist))
	case "number":
		panic(-len(os.Args))
	case "struct":
		panic(struct{ a, b int }{1, zero})
	case "index":
		fmt.Println(os.Args[5+zero])
	case "nil":
		store()
	case "divide":
		fmt.Println(1 / zero)
	case "again":
		defer func() { recover(); panic("the second one") }()
		store()
	case "passed_on": // as the testing package does
		defer func() { panic(recover()) }()
		panic(fmt.Errorf("open ledger: %w", os.ErrNotExist))
	case "struct_after_text":
		defer func() { recover(); panic(struct{ a, b int }{1, zero}) }()
		panic("the first one")
	case "unlock":
		new(sync.Mutex).Unlock()
	case "recurse":
		debug.SetMaxStack(64 << 10)
		recurse(0)
	}
}
