// Goroutines that wait in every common way. usage: prog crash|large|asleep|asleep-elsewhere|live [COUNT]
package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	accounts sync.Mutex
	readers  sync.RWMutex
	writers  sync.RWMutex
	orders   = make(chan int)
	replies  = make(chan int)
	ballast  [][]byte
)

func consume(c chan int) { <-c }
func produce(c chan int) { c <- 1 }

func choose() {
	select {
	case <-orders:
	case replies <- 1:
	}
}

func lock(m *sync.Mutex) { m.Lock() }
func read()              { readers.RLock() }
func write()             { writers.Lock() }

func join() {
	var group sync.WaitGroup
	group.Add(1)
	group.Wait()
}

func listen() {
	reader, writer, _ := os.Pipe()
	reader.Read(make([]byte, 1))
	writer.Close()
}

func call() {
	var ends [2]int
	syscall.Pipe(ends[:])
	syscall.Read(ends[0], make([]byte, 1))
}

func descend(depth int) {
	if depth == 0 {
		time.Sleep(time.Hour)
	}
	descend(depth - 1)
}

func spawn() {
	go consume(nil)
	select {}
}

// Each round has another stack and another state, so a mix of two moments would show.
func restless() {
	for {
		napDeeply(3)
		awaitTimer()
	}
}

//go:noinline
func napDeeply(depth int) {
	if depth == 0 {
		time.Sleep(time.Millisecond)
		return
	}
	napDeeply(depth - 1)
}

//go:noinline
func awaitTimer() { <-time.After(time.Millisecond) }

func block(count int) {
	inHeap := new(sync.Mutex)
	accounts.Lock()
	inHeap.Lock()
	readers.Lock()
	writers.RLock()
	for i := 0; i < count; i++ {
		go consume(orders)
	}
	go func() {}()
	go produce(replies)
	go choose()
	go lock(&accounts)
	go lock(inHeap)
	go read()
	go write()
	go join()
	go listen()
	go call()
	go descend(3)
	go spawn()
	fmt.Fprintf(os.Stderr, "consume=%p produce=%p lock=%p lock=%p read=%p write=%p\n",
		orders, replies, &accounts, inHeap, &readers, &writers)
	runtime.GC()
	time.Sleep(300*time.Millisecond + time.Duration(count)*10*time.Microsecond)
}

func main() {
	count := 500
	if len(os.Args) > 2 {
		count, _ = strconv.Atoi(os.Args[2])
	}
	switch os.Args[1] {
	case "asleep":
		for i := 0; i < count; i++ {
			go consume(orders)
		}
		consume(orders)
	case "asleep-elsewhere":
		go consume(orders)
		produce(replies)
	case "large":
		ballast = append(ballast, bytes.Repeat([]byte("x"), 200<<20))
		block(count)
		ballast = append(ballast, bytes.Repeat([]byte("y"), 200<<20))
		panic("the end")
	case "live":
		block(count)
		for i := 0; i < 200; i++ {
			go restless()
		}
		fmt.Println("ready")
		time.Sleep(time.Hour)
	}
	block(count)
	panic("the end")
}
