package helm

import "testing"

func TestAdoptedAuthorityWithoutItsKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.tf.Write("shop/templates/tls.yaml", `{{- $ca := genCA "shop" 30 }}{{ $cert := genSignedCert .Values.greeting nil nil 30 $ca }}
{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {ca: {{ $ca.Cert | b64enc }}, cert: {{ $cert.Cert | b64enc }}, key: {{ $cert.Key | b64enc }} }}`)
	s.helm("install", "shop", "./shop", "--set=replicas=0")
	first, passwords := s.secret("tls"), s.secret("shop")
	s.configure(local, noWait, values("replicas: 0"))
	s.tf.Import(address, s.Namespace+"/shop")
	s.tf.Apply()
	expectEqual(t, "the adopted certificates", s.secret("tls"), first)

	s.configure(local, noWait, values("{replicas: 0, greeting: other}"))
	s.tf.ApplyFails("did not keep that authority's key", "-replace")
	s.tf.Apply("-replace", address)
	if second := s.secret("tls"); second["ca"] == first["ca"] || second["cert"] == first["cert"] || second["key"] == first["key"] || second["key"] == "" {
		t.Errorf("the replace went from %v to %v", first, second)
	}
	expectEqual(t, "the passwords", s.secret("shop"), passwords)
	s.change("update", local, noWait, values("{replicas: 0, greeting: third}"))
}
