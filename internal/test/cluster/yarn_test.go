package cluster

import (
	"net/http"
	"strings"
	"testing"
)

// Every proof of "no write" on YARN rests on the recorder seeing one.
func TestYARNRecordsWritesThroughEitherResourceManager(t *testing.T) {
	y := YARN(t)
	for _, endpoint := range y.Endpoints {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint+"/ws/v1/cluster/apps/new-application?user.name="+y.User, nil)
		y.check(err)
		response, err := http.DefaultClient.Do(request)
		y.check(err)
		y.check(response.Body.Close())
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s answered %s", endpoint, response.Status)
		}
	}
	y.Applications()
	if writes := y.Writes(); len(writes) != 3 || len(y.Requests()) != 3 {
		t.Errorf("want one write to the active and a redirected one to the standby, got %v", y.Requests())
	}
}

func TestHDFSListsWhatAUserMade(t *testing.T) {
	Long(t)
	hdfs := YARN(t).HDFS()
	if files := hdfs.Files(hdfs.Home); len(files) != 0 {
		t.Errorf("a new home holds %v", files)
	}
	if status := hdfs.Send(http.MethodGet, hdfs.Home, "GETFILESTATUS"); !strings.Contains(status, hdfs.yarn.User) {
		t.Errorf("the home is not the user's: %s", status)
	}
}
