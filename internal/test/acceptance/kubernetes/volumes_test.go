package kubernetes

import (
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-appdeploy/internal/test/cluster"
)

func (s *site) volume(suffix, spec string) string {
	s.removeAtEnd("/api/v1/persistentvolumes/" + s.Namespace + suffix)
	return object("PersistentVolume", s.Namespace+suffix, "spec: {"+flow("storageClassName: "+s.Namespace+suffix, "capacity: {storage: 1Gi}",
		"accessModes: [ReadWriteOnce, ReadWriteMany]", "hostPath: {path: /srv/"+s.Namespace+"}", spec)+"}")
}

func (s *site) claimOf(name, suffix, size string) string {
	return object("PersistentVolumeClaim", name, "spec: {storageClassName: "+s.Namespace+suffix+", accessModes: [ReadWriteOnce], resources: {requests: {storage: "+size+"}}}")
}

func (s *site) awaitBound(name string) {
	s.t.Helper()
	cluster.Eventually(s.t, "the binding of "+name, func() bool {
		return fetch[corev1.PersistentVolumeClaim](s, claims, name).Status.Phase == corev1.ClaimBound
	})
}

func TestAVolumeKeepsItsBinding(t *testing.T) {
	s := newSite(t)
	reserved := func(name string) string { return "claimRef: {namespace: " + s.Namespace + ", name: " + name + "}" }
	data := s.claimOf("data", "", "1Gi")
	s.deploy(documents(s.volume("", reserved("data")), data), noWait)
	s.awaitBound("data")

	s.configure(documents(s.volume("", reserved("other")), data), noWait)
	s.tf.PlanFails("is bound to " + s.key("PersistentVolumeClaim", "data"))
	s.configure(data, noWait, allowLoss)
	s.tf.PlanFails(s.key("PersistentVolumeClaim", "data") + ", which is bound to it")

	s.deploy(documents(s.volume("", ""), data, s.claimOf("other", "", "1Gi")), noWait)
	var volume corev1.PersistentVolume
	s.Get("/api/v1/persistentvolumes/"+s.Namespace, &volume)
	expect(t, "the volume has its claim", volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == s.meta(claims, "data").UID, true)
	s.tf.ExpectEmptyPlan()

	s.deploy(documents(s.volume("", "persistentVolumeReclaimPolicy: Delete"), data), noWait, allowLoss)
	s.configure(s.volume("", "persistentVolumeReclaimPolicy: Delete"), noWait, allowLoss)
	s.tf.PlanFails("whose reclaim policy is not Retain")

	s.deploy(documents(s.volume("", ""), data), noWait)
	s.change("recreate", documents(s.volume("", ""), strings.Replace(data, "Once", "Many", 1)), noWait, allowLoss)
	s.awaitBound("data")
	s.tf.Destroy().ExpectNot("Not deleted")
}

func TestAClaimInUseIsNotDeleted(t *testing.T) {
	s := newSite(t)
	web := func(replicas string) string {
		return workload{name: "web", spec: "replicas: " + replicas, container: "volumeMounts: [{name: v, mountPath: /data}]",
			pod: "terminationGracePeriodSeconds: 0, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"}.String()
	}
	volumes := documents(s.volume("-a", ""), s.volume("-b", ""))
	s.deploy(documents(volumes, s.claimOf("data", "-a", "1Gi"), web("1")), quickWait)

	s.configure(documents(volumes, s.claimOf("data", "-b", "1Gi"), web("1")), quickWait, allowLoss)
	s.tf.PlanFails(s.key("Deployment", "web")+", which mounts it", "scale it to 0")
	s.configure(documents(volumes, web("1")), quickWait, allowLoss)
	s.tf.PlanFails(s.key("Deployment", "web") + ", which mounts it")

	s.deploy(documents(volumes, s.claimOf("data", "-a", "1Gi"), web("0")), quickWait)
	s.awaitPods("web", 0)
	s.change("recreate", documents(volumes, s.claimOf("data", "-b", "1Gi"), web("1")), quickWait, allowLoss)
	expect(t, "the volume", fetch[corev1.PersistentVolumeClaim](s, claims, "data").Spec.VolumeName, s.Namespace+"-b")
}

// No driver here resizes a volume, so a claim's growth stays unmet, as after a failure.
func TestAnUnmetGrowthIsCorrectedInPlace(t *testing.T) {
	s := newSite(t)
	const classes = "/apis/storage.k8s.io/v1/storageclasses"
	s.Send(http.MethodPost, classes, "metadata: {name: "+s.Namespace+"}\nprovisioner: none.example.com\nallowVolumeExpansion: true")
	s.removeAtEnd(classes + "/" + s.Namespace)
	s.Apply(s.volume("", ""))
	s.deploy(s.claimOf("data", "", "1Gi"), noWait)
	s.awaitBound("data")
	uid := s.meta(claims, "data").UID
	s.change("update", s.claimOf("data", "", "100Ti"), noWait)

	s.change("update", s.claimOf("data", "", "100Gi"), noWait)
	expect(t, "the claim", s.meta(claims, "data").UID, uid)
	s.tf.ExpectEmptyPlan()
	s.configure(s.claimOf("data", "", "1Gi"), noWait)
	s.tf.PlanFails("allow_data_loss")
}
