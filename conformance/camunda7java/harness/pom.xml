<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>potok</groupId><artifactId>potok-java</artifactId><version>0.1.0</version>
    <relativePath>../../../java</relativePath>
  </parent>
  <artifactId>potok-camunda7-tests</artifactId>
  <description>Runs Camunda's own tests against the starter, and against Camunda.</description>

  <dependencies>
    <dependency>
      <groupId>potok</groupId><artifactId>potok-test</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-engine</artifactId>
      <version>${camunda.version}</version><classifier>tests</classifier>
    </dependency>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId></dependency>
    <dependency><groupId>org.assertj</groupId><artifactId>assertj-core</artifactId><version>2.9.1</version></dependency>
    <dependency><groupId>org.hamcrest</groupId><artifactId>hamcrest</artifactId></dependency>
    <dependency><groupId>org.mockito</groupId><artifactId>mockito-core</artifactId></dependency>
    <dependency><groupId>org.apache.commons</groupId><artifactId>commons-lang3</artifactId></dependency>
    <dependency><groupId>ch.qos.logback</groupId><artifactId>logback-classic</artifactId></dependency>
    <dependency><groupId>com.h2database</groupId><artifactId>h2</artifactId></dependency>
    <dependency><groupId>org.ow2.asm</groupId><artifactId>asm-tree</artifactId><version>9.7.1</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-jsr223</artifactId></dependency>
    <dependency><groupId>org.graalvm.js</groupId><artifactId>js</artifactId><version>21.3.12</version></dependency>
    <dependency>
      <groupId>org.graalvm.js</groupId><artifactId>js-scriptengine</artifactId>
      <version>21.3.12</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin><artifactId>maven-dependency-plugin</artifactId></plugin>
    </plugins>
  </build>
</project>
