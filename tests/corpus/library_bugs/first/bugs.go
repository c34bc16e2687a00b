package main

import (
	"bufio"
	"log"
	"regexp"
	"strconv"

	"github.com/sirupsen/logrus"
)

func regexpRoute(variant int) int {
	return regexp.MustCompile("(" + strconv.Itoa(variant)).NumSubexp()
}

func regexpFilter(variant int) int {
	return regexp.MustCompile("[" + strconv.Itoa(variant)).NumSubexp()
}

func logSocket(variant int) int {
	log.Panicf("no socket %d", variant)
	return 0
}

func logSpool(variant int) int {
	log.Panicf("no spool %d", variant)
	return 0
}

func logrusLease(variant int) int {
	logrus.WithField("lease", variant).Panic("expired")
	return 0
}

func logrusVote(variant int) int {
	logrus.WithField("vote", variant).Panic("split")
	return 0
}

func bufioHeader(variant int) int {
	line, _ := bufio.NewReader(nil).ReadString(byte(variant))
	return len(line)
}

func bufioTrailer(variant int) int {
	line, _ := bufio.NewReader(nil).ReadString(byte(variant + 1))
	return len(line) + 1
}

var bugs = map[string]func(int) int{
	"regexp_route": regexpRoute, "regexp_filter": regexpFilter,
	"log_socket": logSocket, "log_spool": logSpool,
	"logrus_lease": logrusLease, "logrus_vote": logrusVote,
	"bufio_header": bufioHeader, "bufio_trailer": bufioTrailer,
}
