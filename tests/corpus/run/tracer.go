// Go reaches ptrace by a raw system call, and imports nothing.
package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
)

func main() {
	runtime.LockOSThread()
	child := exec.Command("sh", "-c", "exit 7")
	child.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := child.Start(); err != nil {
		panic(err)
	}
	syscall.Wait4(child.Process.Pid, nil, 0, nil)
	if err := syscall.PtraceCont(child.Process.Pid, 0); err != nil {
		panic(err)
	}
	fmt.Println(child.Wait())
}
