// The main of a program of bugs, as in driver.h.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
)

func worker(run func(int) int, variant int, done chan int) {
	done <- run(variant)
}

func main() {
	debug.SetTraceback("crash")
	for name, run := range bugs {
		if len(os.Args) < 3 {
			fmt.Println(name)
		} else if os.Args[1] == name {
			variant, _ := strconv.Atoi(os.Args[2])
			done := make(chan int, 1)
			if variant%2 == 0 {
				worker(run, variant, done)
			} else {
				go worker(run, variant, done)
			}
			fmt.Println(<-done)
		}
	}
}
