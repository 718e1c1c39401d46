<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>potok</groupId><artifactId>potok-java</artifactId><version>0.1.0</version>
  </parent>
  <artifactId>potok-spring-boot-starter</artifactId>
  <description>Takes the place of camunda-bpm-spring-boot-starter.</description>

  <dependencies>
    <dependency>
      <groupId>potok</groupId><artifactId>potok-engine</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency><groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter</artifactId></dependency>
    <dependency><groupId>org.springframework</groupId><artifactId>spring-tx</artifactId></dependency>
    <dependency>
      <groupId>potok</groupId><artifactId>potok-test</artifactId>
      <version>${project.version}</version><scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter-test</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter-jdbc</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency><groupId>com.h2database</groupId><artifactId>h2</artifactId><scope>test</scope></dependency>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><scope>test</scope></dependency>
    <dependency>
      <groupId>org.apache.groovy</groupId><artifactId>groovy-jsr223</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.camunda.template-engines</groupId><artifactId>camunda-template-engines-freemarker</artifactId>
      <version>${camunda.version}</version><scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.camunda.bpm</groupId><artifactId>camunda-engine-plugin-spin</artifactId>
      <version>${camunda.version}</version><scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.camunda.spin</groupId><artifactId>camunda-spin-dataformat-json-jackson</artifactId>
      <version>${camunda.version}</version><scope>test</scope>
    </dependency>
  </dependencies>
</project>
