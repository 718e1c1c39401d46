<!-- Some tests read the log through an appender of their own. Nothing is printed. -->
<configuration>
  <statusListener class="ch.qos.logback.core.status.NopStatusListener"/>
  <root level="WARN"/>
</configuration>
