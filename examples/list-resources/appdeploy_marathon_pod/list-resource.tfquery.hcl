# terraform query -generate-config-out=shop.tf
list "appdeploy_marathon_pod" "shop" {
  provider = appdeploy

  config {
    group = "/shop"
  }
}
