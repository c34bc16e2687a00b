// usage: fatal WAY
package main

import (
	"os"
	"sync"
)

var nowhere *int

//go:noinline
func fail(way string) {
	switch way {
	case "nil":
		*nowhere = 1
	case "panic":
		panic("no such shard")
	case "unlock":
		new(sync.Mutex).Unlock()
	case "recovered":
		defer func() { recover(); os.Exit(2) }()
		panic("expected")
	}
	os.Exit(2)
}

func main() {
	go fail(os.Args[1])
	select {}
}
