# Healthy apps for `terraform test`: one block for each resource and data source of appdeploy.
#
# A mock cannot read your definitions, so change the keys of endpoints and components to those that your module looks up.
# Terraform cannot mock a null object, so last_failure is an object of nulls. Of definition and definition_json, the one
# that you set keeps your value; without its null here, the other would be a random string.

mock_resource "appdeploy_kubernetes_app" {
  defaults = {
    id              = "Deployment/shop/web,Service/shop/web"
    definition      = null
    definition_json = null
    normalized      = "{}"
    last_change     = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints       = { "Service/shop/web" = { host = "web.shop.svc", ports = [80], url = "http://web.shop.svc" } }
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "Deployment/shop/web" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "NewReplicaSetAvailable", id = "Deployment/shop/web", host = null, diagnostics = ""

        attributes = { generation = "1", observed_generation = "1", revision = "1" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_resource "appdeploy_helm_app" {
  defaults = {
    id            = "shop/web"
    revision      = 1
    chart_version = "1.0.0"
    app_version   = "1.0.0"
    chart_digest  = "0000000000000000000000000000000000000000000000000000000000000000"
    definition    = ""
    normalized    = "{}"
    last_change   = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints     = { "Service/shop/web" = { host = "web.shop.svc", ports = [80], url = "http://web.shop.svc" } }
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "Deployment/shop/web" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "NewReplicaSetAvailable", id = "Deployment/shop/web", host = null, diagnostics = ""

        attributes = { generation = "1", observed_generation = "1", revision = "1" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_resource "appdeploy_marathon_app" {
  defaults = {
    id              = "/shop/web"
    definition      = null
    definition_json = null
    normalized      = "{}"
    last_change     = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints       = { "/shop/web" = { host = null, ports = [10000], url = null } }
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "/shop/web" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "leader", id = "marathon.example:8080", host = "marathon.example", diagnostics = ""

        attributes = { version = "1.11.30", framework_id = "mock", framework_name = "marathon", mesos_leader_url = "http://mesos.example:5050/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_resource "appdeploy_marathon_pod" {
  defaults = {
    id              = "/shop/web"
    definition      = null
    definition_json = null
    normalized      = "{}"
    last_change     = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints       = {}
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "/shop/web" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "leader", id = "marathon.example:8080", host = "marathon.example", diagnostics = ""

        attributes = { version = "1.11.30", framework_id = "mock", framework_name = "marathon", mesos_leader_url = "http://mesos.example:5050/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_resource "appdeploy_yarn_app" {
  defaults = {
    id              = "ingest"
    definition      = null
    definition_json = null
    normalized      = "{}"
    last_change     = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints       = { metrics = { host = "node-1.example", ports = [9090], url = "http://node-1.example:9090/metrics" } }
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "worker" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "RUNNING", id = "application_1_0001", host = "node-1.example", diagnostics = ""

        attributes = { final_status = "UNDEFINED", queue = "default", user = "etl", attempt = "1", tracking_url = "http://yarn.example:8088/proxy/application_1_0001/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_resource "appdeploy_yarn_job" {
  defaults = {
    id              = "application_1_0001"
    definition      = null
    definition_json = null
    normalized      = "{}"
    last_change     = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints       = {}
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "backfill" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "RUNNING", id = "application_1_0001", host = "node-1.example", diagnostics = ""

        attributes = { final_status = "UNDEFINED", queue = "default", user = "etl", attempt = "1", tracking_url = "http://yarn.example:8088/proxy/application_1_0001/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_resource "appdeploy_spark_app" {
  defaults = {
    id              = "daily-report"
    definition      = null
    definition_json = null
    file_digests    = {}
    normalized      = "{}"
    last_change     = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints       = {}
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "daily-report" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "RUNNING", id = "application_1_0001", host = "node-1.example", diagnostics = ""

        attributes = { final_status = "UNDEFINED", queue = "default", user = "etl", attempt = "1", tracking_url = "http://yarn.example:8088/proxy/application_1_0001/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_resource "appdeploy_flink_app" {
  defaults = {
    id              = "clicks"
    definition      = null
    definition_json = null
    file_digests    = {}
    normalized      = "{}"
    last_change     = { action = null, objects = {}, fields = {}, reasons = {} }
    endpoints       = {}
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "clicks" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "RUNNING", id = "application_1_0001", host = "node-1.example", diagnostics = ""

        attributes = { final_status = "UNDEFINED", queue = "default", user = "etl", attempt = "1", tracking_url = "http://yarn.example:8088/proxy/application_1_0001/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
  }
}

mock_data "appdeploy_kubernetes_app" {
  defaults = {
    endpoints = { "Service/shop/web" = { host = "web.shop.svc", ports = [80], url = "http://web.shop.svc" } }
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "Deployment/shop/web" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "NewReplicaSetAvailable", id = "Deployment/shop/web", host = null, diagnostics = ""

        attributes = { generation = "1", observed_generation = "1", revision = "1" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
    instances = [
      {
        id = "web-1", component = "Deployment/shop/web", state = "ready", current = true, host = "node-1.example", address = "192.0.2.1", ports = [8080]

        cause = null, reason = null, message = null, containers = [{ name = "web", restarts = 0, exit_code = null, cause = null, reason = null, message = null }]
      },
      {
        id = "web-2", component = "Deployment/shop/web", state = "ready", current = true, host = "node-2.example", address = "192.0.2.2", ports = [8080]

        cause = null, reason = null, message = null, containers = [{ name = "web", restarts = 0, exit_code = null, cause = null, reason = null, message = null }]
      },
    ]
  }
}

mock_data "appdeploy_marathon_app" {
  defaults = {
    endpoints = { "/shop/web" = { host = null, ports = [10000], url = null } }
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "/shop/web" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "leader", id = "marathon.example:8080", host = "marathon.example", diagnostics = ""

        attributes = { version = "1.11.30", framework_id = "mock", framework_name = "marathon", mesos_leader_url = "http://mesos.example:5050/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
    instances = [
      {
        id = "shop_web.1", component = "/shop/web", state = "ready", current = true, host = "node-1.example", address = "192.0.2.1", ports = [31000]

        cause = null, reason = null, message = null, containers = []
      },
      {
        id = "shop_web.2", component = "/shop/web", state = "ready", current = true, host = "node-2.example", address = "192.0.2.2", ports = [31000]

        cause = null, reason = null, message = null, containers = []
      },
    ]
  }
}

mock_data "appdeploy_yarn_app" {
  defaults = {
    endpoints = { metrics = { host = "node-1.example", ports = [9090], url = "http://node-1.example:9090/metrics" } }
    status = {
      state = "deployed", healthy = true, cause = null, diagnostics = ""

      expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

      components = { "worker" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
      master = {
        state = "running", platform_state = "RUNNING", id = "application_1_0001", host = "node-1.example", diagnostics = ""

        attributes = { final_status = "UNDEFINED", queue = "default", user = "etl", attempt = "1", tracking_url = "http://yarn.example:8088/proxy/application_1_0001/" }
      }
      last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
    }
    instances = [
      {
        id = "container_1_0001_01_000002", component = "worker", state = "ready", current = true, host = "node-1.example", address = "192.0.2.1", ports = []

        cause = null, reason = null, message = null, containers = []
      },
      {
        id = "container_1_0001_01_000003", component = "worker", state = "ready", current = true, host = "node-2.example", address = "192.0.2.2", ports = []

        cause = null, reason = null, message = null, containers = []
      },
    ]
  }
}

mock_data "appdeploy_apps" {
  defaults = {
    counts = { deploying = 0, deployed = 1, partial = 0, failed = 0, completed = 0, stopped = 0, undeployed = 0, unknown = 0 }
    apps = {
      "Deployment/shop/web" = {
        state = "deployed", healthy = true, cause = null, diagnostics = ""

        expected_instances = 2, ready_instances = 2, pending_instances = 0, outdated_instances = 0

        components = { "Deployment/shop/web" = { state = "deployed", expected_instances = 2, ready_instances = 2 } }
        master = {
          state = "running", platform_state = "NewReplicaSetAvailable", id = "Deployment/shop/web", host = null, diagnostics = ""

          attributes = { generation = "1", observed_generation = "1", revision = "1" }
        }
        last_failure = { instance = null, host = null, time = null, cause = null, reason = null, message = null, containers = [] }
      }
    }
  }
}

mock_data "appdeploy_cluster" {
  defaults = {
    healthy    = true
    leader     = "https://cluster.example"
    version    = "1.0.0"
    attributes = {}
    endpoints  = [{ url = "https://cluster.example", healthy = true, role = "leader", message = "" }]
  }
}
