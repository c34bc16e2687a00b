package main

import (
	"container/list"
	"math/big"
	"strconv"
	"text/template"
	"time"

	"github.com/google/btree"
)

func btreeNilOrder(variant int) int {
	orders := btree.New(variant + 2)
	orders.ReplaceOrInsert(nil)
	return orders.Len()
}

func btreeNilInvoice(variant int) int {
	invoices := btree.New(variant + 3)
	invoices.ReplaceOrInsert(nil)
	return invoices.Len() + 1
}

func templateLetter(variant int) int {
	return len(template.Must(template.New("letter").Parse("{{" + strconv.Itoa(variant))).Name())
}

func templateReceipt(variant int) int {
	return len(template.Must(template.New("receipt").Parse("{{end}}" + strconv.Itoa(variant))).Name())
}

func bigShare(variant int) int {
	return new(big.Int).Div(big.NewInt(int64(variant+1)), new(big.Int)).Sign()
}

func bigRate(variant int) int {
	return new(big.Int).Div(big.NewInt(int64(variant+7)), new(big.Int)).BitLen()
}

func tickerPoll(variant int) int {
	return cap(time.NewTicker(-time.Duration(variant)).C)
}

func tickerFlush(variant int) int {
	return len(time.NewTicker(-time.Duration(variant + 1)).C)
}

func listEvict(variant int) int {
	recent := list.New()
	for i := 0; i < variant; i++ {
		recent.Remove(recent.PushBack(i))
	}
	return recent.Remove(recent.Back()).(int)
}

var bugs = map[string]func(int) int{
	"btree_nil_order": btreeNilOrder, "btree_nil_invoice": btreeNilInvoice,
	"template_letter": templateLetter, "template_receipt": templateReceipt,
	"big_share": bigShare, "big_rate": bigRate,
	"ticker_poll": tickerPoll, "ticker_flush": tickerFlush,
	"list_evict": listEvict,
}
