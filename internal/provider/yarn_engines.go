package provider

import (
	"maps"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-appdeploy/internal/app"
	"terraform-provider-appdeploy/internal/platform/yarn"
	"terraform-provider-appdeploy/internal/platform/yarn/flink"
	"terraform-provider-appdeploy/internal/platform/yarn/launcher"
	"terraform-provider-appdeploy/internal/platform/yarn/spark"
	"terraform-provider-appdeploy/internal/platform/yarn/yarnapi"
)

const (
	sparkApp = "spark_app"
	flinkApp = "flink_app"
)

func engineResources() []resourceKind {
	return []resourceKind{{
		name:   sparkApp,
		format: launcher.Format{Engine: spark.Engine{}},
		memo:   launcher.MemoFormat,
		description: "A Spark batch job or stream on Hadoop YARN, in cluster mode. Local files are uploaded to HDFS, and no Java is needed where Terraform runs. " +
			"A change kills the application and submits it again.",
		definitionHelp: "YAML or JSON with `name`, `runtime`, and either `jar` and `main_class` or `python`. It may have `queue`, `args`, `files`, `env` and `conf`.",
		idHelp:         "The application's name.",
	}, {
		name:   flinkApp,
		format: launcher.Format{Engine: flink.Engine{}},
		memo:   launcher.MemoFormat,
		description: "A Flink job on Hadoop YARN, in application mode. Local files are uploaded to HDFS, and no Java is needed where Terraform runs. " +
			"A change stops the job with a savepoint, and starts the new one from it.",
		definitionHelp: "YAML or JSON with `name`, `runtime` and `jar`. It may have `main_class`, `queue`, `args`, `files`, `env` and `conf`.",
		idHelp:         "The application's name.",
	}}
}

// withEngineSettings adds to the yarn setting what only Spark and Flink apps need.
func withEngineSettings(settings schema.SingleNestedAttribute) schema.SingleNestedAttribute {
	maps.Copy(settings.Attributes, map[string]schema.Attribute{
		"webhdfs_endpoints": schema.ListAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "For Spark and Flink apps: the base URLs of all NameNodes, in any order, such as `http://nn1.example.com:9870`, " +
				"or that of HttpFS or a gateway. Defaults to those that `HADOOP_CONF_DIR` names.",
		},
		"staging_dir": textSetting("For Spark and Flink apps: the folder on HDFS that holds their uploads and records, as a path or an `hdfs:` URL. " +
			"Each user gets a folder in it. Without it, `/user/USER/.appdeploy` is that folder."),
		"token_renewer": textSetting("For Spark and Flink apps on a secure cluster: the ResourceManager's user or principal, which renews their HDFS delegation tokens. Defaults to `yarn`."),
	})
	return settings
}

func engineClients(cluster *yarn.Cluster, config yarnapi.Config, settings attributes) map[string]app.Client {
	storage := sync.OnceValues(func() (launcher.Storage, error) {
		return launcher.Connect(launcher.Settings{
			WebHDFSEndpoints: urlsOf(settings["webhdfs_endpoints"]), StagingDir: textOf(settings["staging_dir"]), TokenRenewer: textOf(settings["token_renewer"]),
		}, config, cluster.API().User())
	})
	return map[string]app.Client{
		sparkApp: &launcher.Client{Engine: spark.Engine{}, Cluster: cluster, Storage: storage},
		flinkApp: &launcher.Client{Engine: flink.Engine{}, Cluster: cluster, Storage: storage},
	}
}

func yarnController(cluster *yarn.Cluster, clients map[string]app.Client) app.Controller {
	controller := yarn.Controller{Cluster: cluster, Engines: map[string]yarn.EngineRestarter{}}
	for _, client := range clients {
		if engine, is := client.(*launcher.Client); is {
			controller.Engines[engine.Engine.ApplicationType()] = engine
		}
	}
	return controller
}
