package live

import (
	"strconv"
	"testing"

	"cliffproxy/codec"
	"cliffproxy/fastproxy"
	"cliffproxy/fastproxy/monitor/savings"
	"cliffproxy/summarize"
	"cliffproxy/summarize/models"
)

var admin = fastproxy.Caller{Admin: true}

func record(b *Board, user, session string, fold summarize.Report) {
	e := &fastproxy.Event{
		User: user, Session: session, Model: "model-" + strconv.FormatUint(fold.Conversation, 10), Fold: fold,
		Dialect: codec.Chat, Row: &models.Model{ReadPrice: 0.1}, Outcome: fastproxy.Rewritten, Status: 200,
	}
	figures := new(savings.Estimator).Of(e)
	b.Record(e, &figures, true)
}

func turn(n int) summarize.Report {
	return summarize.Report{Conversation: 1, Turns: n, SentTokens: 1000 + n, OriginalTokens: 2000 + n}
}

func TestALongSessionKeepsItsShapeInBoundedPoints(t *testing.T) {
	var b Board
	const turns = 5000
	for n := range turns {
		fold := turn(n)
		fold.Cut = map[int]summarize.Cut{101: summarize.Compaction, 102: summarize.Trim, 3001: summarize.Trim}[n]
		record(&b, "", "s", fold)
	}
	points := b.Since(admin, 0).Sessions[0].Points
	if len(points) > maxPoints || len(points) < maxPoints/2 || points[len(points)-1] != (Point{points[0].Time, 5999, 6999, ""}) {
		t.Fatalf("%d points, the last %+v", len(points), points[len(points)-1])
	}
	stride, cuts := points[1].Context-points[0].Context, ""
	for i, p := range points[:len(points)-1] {
		if cuts += p.Cut; p.Context != 999+(i+1)*stride {
			t.Fatalf("point %d is at %d: the spacing is uneven", i, p.Context)
		}
	}
	if cuts != "compactiontrim" {
		t.Errorf("the cuts left are %q", cuts)
	}
}

func TestASideRequestCountsButIsNotDrawn(t *testing.T) {
	var b Board
	record(&b, "", "s", turn(7))
	record(&b, "", "s", summarize.Report{Conversation: 2, SentTokens: 90, OriginalTokens: 90})
	if s := b.Since(admin, 0).Sessions[0]; s.Requests != 2 || len(s.Points) != 1 || s.Model != "model-1" {
		t.Errorf("got %+v", s)
	}
}

func TestTheLongestIdleSessionGoesFirst(t *testing.T) {
	var b Board
	for i := range 3 * MaxSessions {
		record(&b, "", strconv.Itoa(i), turn(1))
		record(&b, "", "busy", turn(i))
	}
	u := b.Since(admin, 0)
	if len(u.Sessions) != MaxSessions || len(u.Requests) != maxRequests || u.Totals.Requests != 6*MaxSessions {
		t.Fatalf("%d sessions, %d requests, %d in all", len(u.Sessions), len(u.Requests), u.Totals.Requests)
	}
	if busy, fresh := u.Sessions[0], u.Sessions[1]; busy.Requests != 3*MaxSessions || fresh.Requests != 1 || len(fresh.Points) != 1 {
		t.Errorf("busy has %d requests; the newest is %+v", busy.Requests, fresh)
	}
}

func TestAReaderGetsOnlyItsOwnChanges(t *testing.T) {
	var b Board
	web := fastproxy.Caller{User: "web"}
	record(&b, "web", "old", turn(1))
	version := b.Since(web, 0).Version
	record(&b, "web", "same-id", turn(1))
	record(&b, "api", "same-id", turn(1))
	u := b.Since(web, version)
	if len(u.Sessions) != 1 || u.Sessions[0].Requests != 1 || len(u.Requests) != 1 || u.Requests[0].User != "web" || u.Totals.Requests != 2 {
		t.Errorf("got %+v", u)
	}
	if own, all := b.Sessions(web, "same-id"), b.Sessions(admin, ""); len(own) != 1 || len(all) != 3 {
		t.Errorf("web sees %d sessions of that name, and an admin %d in all", len(own), len(all))
	}
}
