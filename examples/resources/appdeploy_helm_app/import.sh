# The id is the release's namespace and name. The first apply takes the release from Helm.
terraform import appdeploy_helm_app.dashboards monitoring/dashboards
