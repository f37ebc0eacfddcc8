package main

import (
	"strings"

	"terraform-provider-appdeploy/internal/secrets"
)

func helmAct(s *stage) {
	const shop = "appdeploy_helm_app.shop"
	kubectl := openCluster(s)
	password := func() string { return kubectl("get", "secret", "shop", "--output=jsonpath={.data.PASSWORD}") }
	s.place("helm.tf", "main.tf")
	for _, file := range []string{"chart/Chart.yaml", "chart/templates/app.yaml"} {
		s.place(file, file)
	}

	s.step("Install a chart that generates a password")
	s.deploy(shop, "create")
	first, state := password(), s.w.Read("terraform.tfstate")
	s.confirm(first != "" && !strings.Contains(state, first) && !strings.Contains(state, secrets.DecodeBase64(first)), "the password is on the cluster, and not in state")
	s.emptyPlan()

	s.step("Change a value")
	s.edit("main.tf", "replicas = 1", "replicas = 2")
	s.deploy(shop, "scale")
	s.confirm(password() == first, "the password is the same; helm upgrade would have drawn another")

	s.step("Scale it by hand: the plan sees the drift")
	kubectl("scale", "deployment", "shop", "--replicas=1")
	s.deploy(shop, "scale")

	s.step("Destroy")
	s.destroy()
	s.confirm(kubectl("get", "deployments,secrets", "--output=name") == "", "nothing is left")
}
