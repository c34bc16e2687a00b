// An assertion fails in C. Go's runtime then has every thread print its trace, and the last aborts.
package main

// #include <assert.h>
// static void check(int count) { assert(count > 0); }
import "C"

func main() {
	C.check(0)
}
