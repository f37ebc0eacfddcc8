package main

import (
	"embed"
	"fmt"
	"os/exec"
	"strings"

	"terraform-provider-appdeploy/internal/test/cluster"
	"terraform-provider-appdeploy/internal/test/cluster/programs"
	"terraform-provider-appdeploy/internal/test/tfcli"
)

//go:embed apps
var apps embed.FS

// stage runs Terraform for one part of the demo, and tells the viewer what happens.
type stage struct {
	t     cluster.T
	w     *tfcli.Workspace
	steps int
}

func newStage(t cluster.T) *stage {
	s := &stage{t: t}
	s.w = tfcli.New(t, tfcli.WithCommand(s.need(programs.Terraform)))
	return s
}

func (s *stage) need(program programs.Conda) string {
	path := locate(program)
	if path == "" {
		programs.Unavailable(s.t, fmt.Sprintf("this part needs %s on PATH, or micromamba to install it", program.Command))
	}
	return path
}

func (s *stage) step(title string) {
	s.check(s.t.Context().Err())
	s.steps++
	subheading(fmt.Sprintf("%d. %s", s.steps, title))
}

// confirm prints a claim that holds, and ends the demo at one that does not.
func (s *stage) confirm(holds bool, format string, args ...any) {
	if !holds {
		s.t.Fatalf("this should hold, but does not: "+format, args...)
	}
	confirmed(fmt.Sprintf(format, args...))
}

func (s *stage) check(err error) {
	if err != nil {
		s.t.Fatalf("%v", err)
	}
}

// place puts one of the demo's files into the workspace.
func (s *stage) place(source, target string) {
	content, err := apps.ReadFile("apps/" + source)
	s.check(err)
	s.w.Write(target, string(content))
}

func (s *stage) edit(file, old, replacement string) {
	content := s.w.Read(file)
	if !strings.Contains(content, old) {
		s.t.Fatalf("%s does not hold %q", file, old)
	}
	s.w.Write(file, strings.Replace(content, old, replacement, 1))
	edited(file, old, replacement)
}

// apply shows the plan's own account of the change, then applies it.
func (s *stage) apply(address, action string) tfcli.Result {
	s.plan(address, action)
	command("terraform apply")
	result := s.w.StartApply(tfcli.PlanFile).Wait()
	if result.ExitCode == 0 {
		quote(linesWith(result.Stdout, "Apply complete!"))
	} else {
		quote(withoutSource(result.Stderr))
	}
	return result
}

func (s *stage) plan(address, action string) tfcli.Plan {
	command("terraform plan")
	plan := s.w.Plan()
	change := plan.ExpectAction(address, action).After.LastChange
	quote(linesWith(plan.Stdout, "Plan:") + "last_change.action = " + change.Action + "\n" + pairs("last_change.fields", change.Fields) +
		pairs("last_change.reasons", change.Reasons))
	return plan
}

func (s *stage) deploy(address, action string) {
	s.apply(address, action).ExpectExit(0)
	status := s.w.Resource(address).Status
	s.confirm(status.Healthy, "%s, with %d of %d instances ready", status.State, status.ReadyInstances, status.Expected())
}

func (s *stage) emptyPlan() {
	command("terraform plan")
	quote(linesWith(s.w.ExpectEmptyPlan().Stdout, "No changes."))
}

func (s *stage) destroy() {
	command("terraform destroy")
	quote(linesWith(s.w.Run("destroy", "-auto-approve").ExpectExit(0).Stdout, "Destroy complete!"))
}

// showStatus refreshes the state and prints the main fields of the app's status.
func (s *stage) showStatus(address string) tfcli.Status {
	command("terraform apply -refresh-only && terraform state show " + address)
	s.w.Refresh()
	status := s.w.Resource(address).Status
	quote(fmt.Sprintf("state              = %s\ncause              = %s\nexpected_instances = %d\nready_instances    = %d\nmaster.state       = %s\ndiagnostics        = %s",
		status.State, status.Cause, status.Expected(), status.ReadyInstances, status.Master.State, status.Diagnostics))
	return status
}

// execute runs another program in the workspace.
func (s *stage) execute(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.w.Dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, output)
	}
	return string(output), err
}
