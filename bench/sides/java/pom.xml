<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>potok</groupId><artifactId>potok-java</artifactId><version>0.1.0</version>
    <relativePath>../../../java</relativePath>
  </parent>
  <artifactId>potok-bench</artifactId>
  <description>Starts instances that run three delegates, on Potok or on embedded Camunda.</description>

  <dependencies>
    <dependency>
      <groupId>potok</groupId><artifactId>potok-engine</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency><groupId>org.postgresql</groupId><artifactId>postgresql</artifactId></dependency>
    <dependency><groupId>com.zaxxer</groupId><artifactId>HikariCP</artifactId></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-nop</artifactId></dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin><artifactId>maven-dependency-plugin</artifactId></plugin>
    </plugins>
  </build>
</project>
