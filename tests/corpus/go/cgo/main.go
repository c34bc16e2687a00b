// Calls back and forth between Go and C, and dies on the side that its argument names.
package main

/*
void c_outer(int fault);
void c_inner(int fault);
void c_start_thread(void);
*/
import "C"

import (
	"os"
	"runtime/debug"
	"sync"
	"time"
)

//export goMiddle
func goMiddle(fault C.int) {
	C.c_inner(fault)
}

//export goLast
func goLast() {
	if os.Args[1] == "busy" {
		return
	}
	if os.Args[1] == "panic" {
		panic("called back twice")
	}
	var lock sync.Mutex
	lock.Unlock()
}

func grow(depth int) int {
	var room [64]int
	if depth > 0 {
		room[depth%64] = grow(depth - 1)
	}
	return room[3]
}

// Keeps the runtime switching stacks: calls to C, the vDSO, growing stacks and collections.
func keepBusy() {
	go func() {
		for {
			C.c_outer(0)
			time.Now()
		}
	}()
	os.Stdout.WriteString("busy\n")
	for {
		done := make(chan int)
		go func() { done <- grow(200) }()
		<-done
	}
}

func main() {
	debug.SetTraceback("crash")
	switch os.Args[1] {
	case "callback", "panic":
		C.c_outer(0)
	case "busy":
		keepBusy()
	case "fault":
		C.c_outer(1)
	case "thread":
		C.c_start_thread()
	}
}
