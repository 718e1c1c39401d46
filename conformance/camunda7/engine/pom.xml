<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <groupId>potok</groupId>
  <artifactId>camunda7</artifactId>
  <version>1</version>
  <description>Camunda 7 Community with its REST API, for tests and benchmarks.</description>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <camunda.version>7.24.0</camunda.version>
    <graaljs.version>21.3.12</graaljs.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.camunda.bpm</groupId><artifactId>camunda-bom</artifactId>
        <version>${camunda.version}</version><type>pom</type><scope>import</scope>
      </dependency>
      <!-- Only for versions: the Tomcat, Jersey, Jackson and pool of Camunda's Spring Boot starter. -->
      <dependency>
        <groupId>org.springframework.boot</groupId><artifactId>spring-boot-dependencies</artifactId>
        <version>3.5.16</version><type>pom</type><scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <!-- Connect, mail and Groovy are absent on purpose: models name real hosts. -->
  <dependencies>
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-engine</artifactId>
      <exclusions>
        <exclusion><groupId>org.apache.commons</groupId><artifactId>commons-email</artifactId></exclusion>
        <exclusion><groupId>com.sun.mail</groupId><artifactId>*</artifactId></exclusion>
        <exclusion><groupId>org.camunda.connect</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-engine-rest-core-jakarta</artifactId>
      <version>${camunda.version}</version>
    </dependency>
    <!-- Only openapi.json, which tests read out of the jar. -->
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-engine-rest-openapi</artifactId>
      <version>${camunda.version}</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>org.camunda.bpm</groupId><artifactId>camunda-engine-plugin-spin</artifactId></dependency>
    <dependency><groupId>org.camunda.spin</groupId><artifactId>camunda-spin-dataformat-json-jackson</artifactId></dependency>
    <dependency><groupId>org.graalvm.js</groupId><artifactId>js</artifactId><version>${graaljs.version}</version></dependency>
    <dependency><groupId>org.graalvm.js</groupId><artifactId>js-scriptengine</artifactId><version>${graaljs.version}</version></dependency>
    <dependency><groupId>org.apache.tomcat.embed</groupId><artifactId>tomcat-embed-core</artifactId></dependency>
    <dependency><groupId>org.glassfish.jersey.containers</groupId><artifactId>jersey-container-servlet</artifactId></dependency>
    <dependency><groupId>org.glassfish.jersey.inject</groupId><artifactId>jersey-hk2</artifactId></dependency>
    <dependency><groupId>org.glassfish.jersey.media</groupId><artifactId>jersey-media-json-jackson</artifactId></dependency>
    <dependency><groupId>com.zaxxer</groupId><artifactId>HikariCP</artifactId></dependency>
    <dependency><groupId>com.h2database</groupId><artifactId>h2</artifactId></dependency>
    <dependency><groupId>org.postgresql</groupId><artifactId>postgresql</artifactId></dependency>
    <dependency><groupId>com.mysql</groupId><artifactId>mysql-connector-j</artifactId></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-jdk14</artifactId></dependency>
  </dependencies>

  <build>
    <finalName>camunda7</finalName>
    <plugins>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
      <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId><version>3.4.2</version>
        <configuration><forceCreation>true</forceCreation></configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId><version>3.6.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals><goal>shade</goal></goals>
            <configuration>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <filters>
                <filter>
                  <artifact>*:*</artifact>
                  <excludes>
                    <exclude>META-INF/*.SF</exclude>
                    <exclude>META-INF/*.RSA</exclude>
                    <exclude>META-INF/*.DSA</exclude>
                    <exclude>**/module-info.class</exclude>
                  </excludes>
                </filter>
              </filters>
              <transformers>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
                <transformer implementation="org.apache.maven.plugins.shade.resource.ManifestResourceTransformer">
                  <mainClass>potok.peer.Main</mainClass>
                  <manifestEntries>
                    <Multi-Release>true</Multi-Release>
                    <!-- GET /version reads this. -->
                    <Implementation-Version>${camunda.version}</Implementation-Version>
                  </manifestEntries>
                </transformer>
              </transformers>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
