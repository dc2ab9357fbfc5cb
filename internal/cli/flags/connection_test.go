package flags

import "testing"

func TestAPasswordLeavesTheServersURL(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	var c Connection
	c.overrides.ClusterInfo.Server, c.overrides.AuthInfo.Token = "https://admin:hunter2pass@127.0.0.1:6443/prefix", "unused"
	config, _, err := c.Config()
	if err != nil || config.Host != "https://127.0.0.1:6443/prefix" || config.Username != "admin" || config.Password != "hunter2pass" || config.BearerToken != "" {
		t.Errorf("got %v (%v)", config, err)
	}
}
