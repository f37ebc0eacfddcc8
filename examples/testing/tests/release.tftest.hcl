mock_provider "appdeploy" {
  source = "./tests/mocks"

  # Without this, a resource's status and endpoints are unknown in a plan.
  override_during = plan
}

variables {
  image = "nginx:1.27"
}

run "plans_the_image" {
  command = plan

  assert {
    condition     = strcontains(provider::appdeploy::normalize("kubernetes", appdeploy_kubernetes_app.web.definition), "nginx:1.27")
    error_message = "The image did not reach the definition."
  }
  assert {
    condition     = output.url == "http://web.shop.svc"
    error_message = "The URL is not the Service's."
  }
}

run "a_failed_database_holds_back_the_release" {
  command = plan

  override_data {
    target = data.appdeploy_kubernetes_app.database
    values = {
      status = {
        state = "failed", healthy = false, cause = "out_of_memory", diagnostics = "It ran out of memory."

        # Terraform would make up the rest. OpenTofu wants every attribute.
        expected_instances = 1, ready_instances = 0, pending_instances = 1, outdated_instances = 0, components = {}

        master       = { state = "running", platform_state = null, id = null, host = null, diagnostics = "", attributes = {} }
        last_failure = { instance = null, host = null, time = null, cause = "out_of_memory", reason = null, message = null, containers = [] }
      }
    }
  }

  expect_failures = [appdeploy_kubernetes_app.web]
}

run "a_failed_app_fails_the_plan" {
  command = plan

  override_resource {
    target          = appdeploy_kubernetes_app.web
    override_during = plan
    values = {
      # An override replaces all of the mock file's values for its target.
      endpoints = { "Service/shop/web" = { host = null, ports = [], url = null } }
      status = {
        state = "failed", healthy = false, cause = "error", diagnostics = "It exited with code 3."

        expected_instances = 1, ready_instances = 0, pending_instances = 1, outdated_instances = 0, components = {}

        master       = { state = "running", platform_state = null, id = null, host = null, diagnostics = "", attributes = {} }
        last_failure = { instance = null, host = null, time = null, cause = "error", reason = null, message = null, containers = [] }
      }
    }
  }

  expect_failures = [appdeploy_kubernetes_app.web]
}

# This run comes last: a mocked resource keeps the status of its first apply.
run "applies" {
  assert {
    condition     = appdeploy_kubernetes_app.web.status.ready_instances == 2
    error_message = "Not every instance is ready."
  }
}
