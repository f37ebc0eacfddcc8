package marathon

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-appdeploy/internal/app"
)

func TestWaitsShareAListFromTheirSecondLook(t *testing.T) {
	t.Parallel()
	var d demand
	look := func(n int) bool {
		return d.prefersList([]string{fmt.Sprint("/app-", n)}, app.Query{Waiting: true, Since: time.Now()})
	}
	const waits = 10
	for n := range waits {
		if look(n) {
			t.Errorf("the first look of wait %d lists all apps for itself", n)
		}
	}
	// However slow this test runs, all the waits are still polling.
	for id := range d.asked {
		d.asked[id] = time.Now().Add(time.Hour)
	}
	if !look(0) {
		t.Errorf("%d waits do not share a list", waits)
	}
}
