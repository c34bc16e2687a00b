// Sets a variable from a file, and panics with its value.
package main

import "os"

func main() {
	value, _ := os.ReadFile("later")
	os.Setenv("LATER", string(value))
	panic("cannot connect to " + os.Getenv("LATER"))
}
