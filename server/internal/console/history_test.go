package console

import (
	"testing"

	"github.com/winnow-project/winnow/profiling/delivery"
	"github.com/winnow-project/winnow/server/internal/console/jobs"
)

func TestAFailedTagIsShownBesideADeliveryThatWasHeldBack(t *testing.T) {
	view := viewJob(jobs.Job{
		Work: jobs.Work{Day: "2025-03-01"}, Status: jobs.Failed, Error: "both",
		Outcome: jobs.Outcome{
			Run: "run", Failure: "tag recent: templates/since.sql:3: Binder Error: no such column",
			Deliveries: []delivery.Receipt{{Name: "crm", Status: delivery.Refused, Flags: []string{"it has doubled"}}},
		},
	})
	const want = "The tag recent could not be computed: there is a mistake in line 3 of the template since."
	if view.Status != onlyPublished || view.Setback == nil || view.Setback.Text != want {
		t.Errorf("got the status %s and the setback %+v", view.Status, view.Setback)
	}
}
