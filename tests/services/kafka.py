"""Apache Kafka: one broker that is its own KRaft controller."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path

from .process import HOST, Process, free_port
from .tools import cached, program, run

VERSION = "4.4.0"

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>laurels</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <!-- Without a logger the broker prints nothing, not even why it failed. -->
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""

SINGLE_BROKER = (
    "process.roles=broker,controller",
    "node.id=1",
    "controller.listener.names=CONTROLLER",
    "offsets.topic.replication.factor=1",
    "offsets.topic.num.partitions=1",
    "transaction.state.log.replication.factor=1",
    "transaction.state.log.min.isr=1",
    "group.initial.rebalance.delay.ms=0",
    # A killed broker may register again only once its old session has run out.
    "broker.session.timeout.ms=3000",
    "broker.heartbeat.interval.ms=500",
)


class Kafka(Process):
    """`settings` are `name=value` lines for the broker, which win over the defaults."""

    def __init__(self, *settings: str) -> None:
        self._java = program("Kafka", "java", "openjdk", 25)
        self._jars = cached("Kafka", f"kafka-{VERSION}", self._download) / "jars"
        super().__init__()
        self.address = f"{HOST}:{self.port}"
        controller = f"{HOST}:{free_port()}"
        self._data = self.folder / "data"
        self._properties = self.folder / "server.properties"
        here = (
            f"listeners=PLAINTEXT://{self.address},CONTROLLER://{controller}",
            f"advertised.listeners=PLAINTEXT://{self.address}",
            f"controller.quorum.voters=1@{controller}",
            f"log.dirs={self._data}",
        )
        self._properties.write_text("\n".join((*SINGLE_BROKER, *here, *settings)))

    def start(self) -> None:
        if not self._data.exists():
            options = [f"--cluster-id={secrets.token_hex(11)}", f"--config={self._properties}"]
            run(self._main("kafka.tools.StorageTool", "format", *options))
        super().start()

    def command(self) -> Sequence[object]:
        return self._main("kafka.Kafka", self._properties)

    def is_ready(self) -> bool:
        # The port opens while the broker is still starting.
        return "Kafka Server started" in self.output()

    def _main(self, *arguments: object) -> list[object]:
        return [self._java, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", self._jars / "*", *arguments]

    def _download(self, folder: Path) -> None:
        maven = program("Kafka", "mvn", "maven", 3)
        (folder / "pom.xml").write_text(POM)
        path = f"{self._java.parent}{os.pathsep}{os.environ.get('PATH', '')}"
        goal = ["dependency:copy-dependencies", "-DoutputDirectory=jars", "-Dmaven.repo.local=downloads"]
        run([maven, "--batch-mode", "--quiet", *goal], cwd=folder, env=os.environ | {"PATH": path})
