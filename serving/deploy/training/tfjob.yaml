# kubectl apply -f serving/deploy/training/tfjob.yaml
# The operator gives each pod its TF_CONFIG. The claim "rejoinder" must be ReadWriteMany.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: rejoinder-seq2seq
spec:
  runPolicy:
    backoffLimit: 12
    cleanPodPolicy: None
  # Not just the first worker, so that every pod's log ends cleanly.
  successPolicy: AllWorkers
  tfReplicaSpecs:
    Worker:
      replicas: 2
      # When one worker stops, the others exit too. All restart, and the same command resumes.
      restartPolicy: OnFailure
      template:
        spec:
          # Time to save a checkpoint after SIGTERM.
          terminationGracePeriodSeconds: 120
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          containers:
            # The operator looks for this name.
            - name: tensorflow
              # Replace with the image built from the Dockerfile, in your registry.
              image: registry.example/rejoinder-train:0.1.0
              args:
                - --config=seq2seq
                - --config=gpu
                - --data=/shared/chats
                - --model_dir=/shared/runs/seq2seq
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {nvidia.com/gpu: 1}
              volumeMounts:
                - {name: shared, mountPath: /shared}
                # NCCL needs more shared memory than a container gets by default.
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - name: shared
              persistentVolumeClaim: {claimName: rejoinder}
            - name: shm
              emptyDir: {medium: Memory}
