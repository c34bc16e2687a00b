export GOCACHE="${GOCACHE:-$PWD/gocache}" GOPATH="$PWD/gopath"
export GO111MODULE=off GOFLAGS='' GOPROXY=off GOTOOLCHAIN=local CGO_ENABLED=0
cp "$src/prog.go" .
go build -ldflags='-s -w' -o prog prog.go
crash GOTRACEBACK=crash GOMAXPROCS=1 ./prog
