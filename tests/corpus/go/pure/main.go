// Dies in the way that its argument names. It builds with every Go since 1.8.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

type account struct {
	id, balance int
}

var missing *account

//go:noinline
func audit(a *account) int {
	return a.balance + 1
}

func entry(list []int, i int) int { return list[i] }

func doubled(list []int, i int) int { return 2 * entry(list, i) }

//go:noinline
func total(list []int) int {
	return doubled(list, 7) + 1
}

//go:noinline
func refuse(id int) int {
	if id > 0 {
		panic("the ledger is closed")
	}
	return id
}

//go:noinline
func descend(depth int) int {
	return descend(depth+1) + 1
}

//go:noinline
func unlockTwice() {
	var lock sync.Mutex
	lock.Unlock()
}

var turns int

//go:noinline
func spin() {
	for {
		turns++
	}
}

//go:noinline
func sleepInKernel() {
	syscall.Nanosleep(&syscall.Timespec{Sec: 100}, nil)
}

//go:noinline
func readClock() {
	for {
		time.Now()
	}
}

//go:noinline
func abortOwnThread() {
	runtime.LockOSThread()
	syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGABRT)
	select {}
}

func main() {
	debug.SetTraceback("crash")
	switch os.Args[1] {
	case "panic":
		refuse(len(os.Args))
	case "nil":
		audit(missing)
	case "inlined":
		total([]int{1})
	case "goroutine":
		go refuse(1)
		time.Sleep(time.Minute)
	case "overflow":
		debug.SetMaxStack(1 << 16)
		descend(0)
	case "fatal":
		unlockTwice()
	case "aborted":
		go spin()
		go abortOwnThread()
		syscall.Nanosleep(&syscall.Timespec{Sec: 100}, nil)
	case "bystanders":
		go spin()
		go sleepInKernel()
		go readClock()
		time.Sleep(50 * time.Millisecond)
		refuse(1)
	}
}
