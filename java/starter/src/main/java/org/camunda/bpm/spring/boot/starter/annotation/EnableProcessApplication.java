package org.camunda.bpm.spring.boot.starter.annotation;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** As with Camunda's starter, META-INF/processes.xml then says which models are deployed. */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Inherited
public @interface EnableProcessApplication {
    String value() default "";
}
