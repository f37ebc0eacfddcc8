variable "certificate_serial" {
  type = string
}

# terraform apply -invoke=action.appdeploy_restart.web
action "appdeploy_restart" "web" {
  config {
    platform = "kubernetes"
    id       = "Deployment/shop/web"
    timeout  = "5m"
  }
}

# The same restart, in each apply that changes the certificate.
resource "terraform_data" "certificate" {
  input = var.certificate_serial

  lifecycle {
    action_trigger {
      events  = [after_update]
      actions = [action.appdeploy_restart.web]
    }
  }
}
