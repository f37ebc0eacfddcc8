# terraform query -generate-config-out=generated.tf
list "appdeploy_helm_app" "shop" {
  provider = appdeploy

  config {
    namespace = "shop"
  }
}
