<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>potok</groupId><artifactId>potok-java</artifactId><version>0.1.0</version>
  </parent>
  <artifactId>potok-engine</artifactId>
  <description>Camunda 7's Java API on a Potok server, without Spring.</description>

  <dependencies>
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-engine</artifactId>
      <version>${camunda.version}</version>
    </dependency>
    <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-databind</artifactId></dependency>
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-engine-plugin-spin</artifactId>
      <version>${camunda.version}</version><optional>true</optional>
    </dependency>
  </dependencies>
</project>
