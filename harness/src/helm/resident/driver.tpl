{{- /*
Helm runs this template before all others, and it never ends. It takes orders from the tool through `lookup`, and for
each does what Helm's engine does: gives every chart its values, and executes every template in Helm's order. Whatever
goes wrong here ends Helm, and the tool then renders those values the usual way.
*/}}

{{- /* A message travels as the name of the object that is looked up, and the object is the answer. */}}
{{- define "kubecompat.say" }}
  {{- $text := toJson .message | b64enc | replace "/" "_" }}
  {{- range $from := untilStep 0 (len $text) 60000 }}
    {{- $to := add $from 60000 | min (len $text) | int }}
    {{- $name := print (eq $to (len $text) | ternary "end." "more.") (substr $from $to $text) }}
    {{- $_ := set $ "answer" (lookup "kubecompat.invalid/v1" "Message" "" $name) }}
  {{- end }}
{{- end }}

{{- /* `Table` gives a dependency's context the type that Helm would give it. */}}
{{- define "kubecompat.collect" }}
  {{- $_ := set .all .directory (dict "context" .context "original" (omit .context)) }}
  {{- range $name, $_ := .context.Subcharts }}
    {{- $context := $.context.Table (print "Subcharts." $name) }}
    {{- $directory := print $.directory "charts/" $name "/" }}
    {{- include "kubecompat.collect" (dict "all" $.all "directory" $directory "context" $context) }}
  {{- end }}
{{- end }}

{{- /* Helm parses each document, and reads these fields of it. */}}
{{- define "kubecompat.check" }}
  {{- range splitList "\n---" (print "\n" (trim .)) }}
    {{- $document := fromYaml (trim .) }}
    {{- $metadata := $document.metadata | default dict }}
    {{- range list $document.metadata $metadata.annotations }}
      {{- if not (has (kindOf .) (list "invalid" "map")) }}{{ fail "no map" }}{{ end }}
    {{- end }}
    {{- range concat (list $document.apiVersion $document.kind $metadata.name) (values ($metadata.annotations | default dict)) }}
      {{- if not (has (kindOf .) (list "invalid" "string")) }}{{ fail "no text" }}{{ end }}
    {{- end }}
    {{- if hasKey $document "Error" }}{{ fail "no YAML" }}{{ end }}
  {{- end }}
{{- end }}

{{- $charts := dict }}
{{- include "kubecompat.collect" (dict "all" $charts "directory" "" "context" $) }}
{{- $types := dict }}
{{- range $directory, $chart := $charts }}{{ $_ := set $types $directory $chart.context.Chart.Type }}{{ end }}
{{- $talk := dict "message" (dict "root" (dir .Template.BasePath) "types" $types) }}
{{- include "kubecompat.say" $talk }}
{{- $plan := $talk.answer }}
{{- $_ := set $talk "message" dict }}
{{- $pristine := deepCopy (dict "values" .Values "release" .Release) }}
{{- $texts := dict }}

{{- range until 20000 }}
  {{- include "kubecompat.say" $talk }}
  {{- $reply := dict }}
  {{- if $talk.answer.wanted }}
    {{- range $talk.answer.wanted }}
      {{- include "kubecompat.check" (get $texts .) }}
      {{- $_ := set $reply . (get $texts .) }}
    {{- end }}
  {{- else }}
    {{- with $talk.answer.file }}
      {{- if not (deepEqual (fromYaml .yaml | default dict) (fromJson .json)) }}{{ fail "read otherwise" }}{{ end }}
    {{- end }}
    {{- $own := deepCopy $pristine }}
    {{- $_ := set $own.release "Name" $talk.answer.release }}
    {{- range $change := $talk.answer.changes }}
      {{- $map := $own.values }}
      {{- range $change.within }}
        {{- if not (kindIs "map" (index $map .)) }}{{ $_ := set $map . dict }}{{ end }}
        {{- $map = index $map . }}
      {{- end }}
      {{- range $key, $value := fromJson $change.entries }}
        {{- $_ := set $map $key $value }}
        {{- if kindIs "invalid" $value }}{{ $_ := unset $map $key }}{{ end }}
      {{- end }}
    {{- end }}
    {{- /* Templates may write into their context. */}}
    {{- range $directory, $chart := $charts }}
      {{- range keys $chart.context }}{{ $_ := unset $chart.context . }}{{ end }}
      {{- range $key, $value := $chart.original }}{{ $_ := set $chart.context $key $value }}{{ end }}
      {{- $values := $own.values }}
      {{- if $directory }}{{ $values = $values.Table (get $plan.scopes $directory) }}{{ end }}
      {{- $_ := set $chart.context "Values" $values }}
      {{- $_ := set $chart.context "Release" $own.release }}
    {{- end }}
    {{- $texts = dict }}
    {{- range $plan.templates }}
      {{- $context := (get $charts .directory).context }}
      {{- $_ := set $context "Template" (dict "Name" .name "BasePath" .base) }}
      {{- $text := include .name $context | replace "<no value>" "" }}
      {{- if and (trim $text) (not (hasSuffix "NOTES.txt" .name)) }}
        {{- $_ := set $texts .file $text }}
        {{- $_ := set $reply .file (sha256sum $text | trunc 16) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- $_ := set $talk "message" $reply }}
{{- end }}
{{- fail "no more orders" }}
