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
	"sync"
)

//export goMiddle
func goMiddle(fault C.int) {
	C.c_inner(fault)
}

//export goLast
func goLast() {
	if os.Args[1] == "panic" {
		panic("called back twice")
	}
	var lock sync.Mutex
	lock.Unlock()
}

func main() {
	switch os.Args[1] {
	case "callback", "panic":
		C.c_outer(0)
	case "fault":
		C.c_outer(1)
	case "thread":
		C.c_start_thread()
	}
}
