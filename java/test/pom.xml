<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>potok</groupId><artifactId>potok-java</artifactId><version>0.1.0</version>
  </parent>
  <artifactId>potok-test</artifactId>
  <description>Starts a Potok for process tests.</description>

  <dependencies>
    <dependency>
      <groupId>potok</groupId><artifactId>potok-engine</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><optional>true</optional></dependency>
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-bpm-junit5</artifactId>
      <version>${camunda.version}</version>
    </dependency>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter-api</artifactId></dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId><artifactId>spring-boot-autoconfigure</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.springframework</groupId><artifactId>spring-test</artifactId>
      <optional>true</optional>
    </dependency>
  </dependencies>
</project>
