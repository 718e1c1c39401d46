<?xml version="1.0" encoding="UTF-8"?>
<!-- What Camunda's ProcessEngineRule and ProcessEngineExtension read, unless a project has a file of its own. -->
<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd">
  <bean id="processEngineConfiguration" class="potok.test.PotokTestConfiguration"/>
</beans>
